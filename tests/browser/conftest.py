"""Chromium against the real web server. Any script error or CSP violation fails the test."""

import os

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests.harness import programs

PATIENCE_MS = 30_000
_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
    *("--disable-gpu", "--disable-software-rasterizer"),
]


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    # Playwright runs an event loop in this thread, which Django takes for async code.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=programs.chromium(), args=_FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser, web):
    """`open_page(person)` gives a signed-in page; other keywords go to Playwright's context."""
    contexts, faults = [], []

    def note(message):
        # A test may ask for an error page or cut the line. A missing static file is a fault.
        expected = message.text.startswith(("Failed to load resource", "htmx:", "Response Status"))
        is_static = message.text.startswith("Failed") and "/static/" in message.location["url"]
        if message.type == "error" and (is_static or not expected):
            faults.append(f"{message.text} ({message.location['url']})")

    def open_page(person=None, **options):
        options = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "UTC", **options}
        context = browser.new_context(base_url=web.url, **options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", note)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        contexts.append(context)
        if person:
            client = Client()
            client.force_login(person)
            name = settings.SESSION_COOKIE_NAME
            cookies = {name: client.cookies[name].value, "zone": options["timezone_id"]}
            context.add_cookies(
                [{"name": name, "value": value, "url": web.url} for name, value in cookies.items()]
            )
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def analyst_page(world, open_page):
    return open_page(world.analyst)


@pytest.fixture
def senior_page(world, open_page):
    return open_page(world.senior)


@pytest.fixture
def compliance_page(world, open_page):
    return open_page(world.compliance)


@pytest.fixture
def admin_page(world, open_page):
    return open_page(world.admin)
