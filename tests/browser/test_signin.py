import time

import pyotp
import pytest
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from approvals.access.people import add_person
from approvals.models import User
from console.signin.adapters import PROVIDER_ASKED_AT
from console.stack import ports
from tests.browser.visiting import arrive, check, click, sign_in
from tests.console.signin.steps import recorded, running_provider
from tests.factories import PASSWORD
from tests.harness.processes import Group

PROFILE = "/manage/profile/"


@pytest.fixture
def ana(transactional_db):
    return add_person("ana", roles=["analyst"], password=PASSWORD, by=None)


def let_ten_minutes_pass():
    for key in Session.objects.values_list("pk", flat=True):
        session = SessionStore(key)
        session["signed_in_at"] = session[PROVIDER_ASKED_AT] = time.time() - 600
        for step in session.get("account_authentication_methods", []):
            step["at"] -= 600
        session.save()


def give_security_key(page):
    tools = page.context.new_cdp_session(page)
    tools.send("WebAuthn.enable")
    abilities = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
    options = {"protocol": "ctap2", "transport": "internal", **abilities}
    tools.send("WebAuthn.addVirtualAuthenticator", {"options": options})


def add_passkey(page, origin):
    page.goto(f"{origin}/accounts/2fa/webauthn/add/")
    check(page, "Add a passkey")
    click(page, "Add passkey")
    click(page, "I have saved them")


def test_an_authenticator_app_is_set_up_used_and_removed(ana, open_page):
    page = open_page()
    page.goto(PROFILE)
    sign_in(page, password="wrong")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    check(page, "Sign in")
    sign_in(page)
    arrive(page, "ana")
    let_ten_minutes_pass()
    click(page, "Add one")
    click(page, "Set up an app")
    check(page, "Confirm it is you")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Confirm")

    check(page, "Set up an authenticator app")
    app = pyotp.TOTP(page.locator("#totp-secret").inner_text())
    page.get_by_label("Code", exact=True).fill(app.now())
    click(page, "Turn on")
    check(page, "Recovery codes")
    codes = page.locator("#recovery-codes").inner_text().split()
    page.reload()
    expect(page.locator("main")).not_to_contain_text(codes[0])

    page.goto("/accounts/logout/")
    check(page, "Sign out?")
    click(page, "Sign out")
    sign_in(page)
    check(page, "One more step")
    page.get_by_label("Code").fill(app.at(time.time() + 30))
    click(page, "Sign in")
    page.wait_for_url("/")

    let_ten_minutes_pass()
    page.goto("/accounts/2fa/recovery-codes/generate/")
    check(page, "Confirm it is you")
    page.get_by_label("Code").fill(codes[0])
    click(page, "Confirm")
    check(page, "Make new recovery codes?")
    click(page, "Cancel")
    click(page, "Remove the app")
    check(page, "Remove your authenticator app?")
    click(page, "Remove the app")
    check(page, "Second factors")
    assert not ana.authenticator_set.exists()


def test_a_passkey_signs_in_confirms_and_is_removed(ana, open_page, web):
    page = open_page()
    give_security_key(page)
    page.goto("/accounts/login/")
    click(page, "Use a passkey")
    expect(page.get_by_role("alert")).to_contain_text("open Secondkey at localhost")

    origin = web.url.replace("127.0.0.1", "localhost")
    page.goto(origin + PROFILE)
    sign_in(page)
    arrive(page, "ana")
    add_passkey(page, origin)
    check(page, "Second factors")
    click(page, "Sign out")
    arrive(page, "Sign in")

    page.goto(origin + PROFILE)
    click(page, "Use a passkey")
    arrive(page, "ana")
    assert recorded("signin.succeeded")[-1]["methods"] == ["webauthn"]

    let_ten_minutes_pass()
    click(page, "Manage")
    click(page, "Rename")
    check(page, "Confirm it is you")
    click(page, "Use a passkey")
    check(page, "Rename this passkey")
    page.get_by_label("Name").fill("<b>Laptop</b>")
    click(page, "Save")
    click(page, "Remove")
    check(page, "Remove this passkey?")
    expect(page.locator("main")).to_contain_text("<b>Laptop</b>")
    click(page, "Remove the passkey")
    expect(page.get_by_text("You have no second factor")).to_be_visible()


@pytest.fixture
def strict_site(web, tmp_path):
    """A second web server, with single sign-on and a required second factor."""
    port = ports.reserve()
    server = Group(tmp_path, {"web": (["web", "--port", port], "Listening")})
    with running_provider() as provider:
        try:
            server.start(**provider.environment, SECONDKEY_REQUIRE_SECOND_FACTOR="true")
            yield f"http://localhost:{port}", provider
        finally:
            server.stop()


def test_single_sign_on_with_a_passkey_that_cannot_replace_it(strict_site, open_page):
    origin, provider = strict_site
    provider.knows("subject-1", preferred_username="sam", groups=["ops"])
    page = open_page()
    # The provider's own page asks a CDN for its stylesheet.
    page.route("https://**", lambda route: route.fulfill(body="", content_type="text/css"))
    give_security_key(page)

    def authorise(subject):
        page.get_by_placeholder("sub").fill(subject)
        click(page, "Authorize")

    page.goto(origin + PROFILE)
    check(page, "Sign in")
    click(page, "Continue with Sample SSO")
    authorise("a-stranger")
    check(page, "We could not sign you in")
    click(page, "Back to sign in")
    click(page, "Continue with Sample SSO")
    authorise("subject-1")
    arrive(page, "Second factors")
    assert User.objects.get().roles == ["analyst"]

    let_ten_minutes_pass()
    click(page, "Add a passkey")
    check(page, "Confirm it is you")
    click(page, "Continue")
    authorise("subject-1")
    arrive(page, "Add a passkey")
    add_passkey(page, origin)
    click(page, "Sign out")
    arrive(page, "Sign in")

    click(page, "Use a passkey")
    expect(page.get_by_role("alert")).to_contain_text("Use single sign-on")
    page.goto(origin + PROFILE)
    click(page, "Continue with Sample SSO")
    authorise("subject-1")
    check(page, "One more step")
    click(page, "Use a passkey")
    arrive(page, "sam")
    assert recorded("signin.succeeded")[-1]["methods"] == ["sso", "webauthn"]
