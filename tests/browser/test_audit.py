import csv

import pytest
from django.db import transaction
from playwright.sync_api import expect

from approvals.audit.exports import stored
from approvals.audit.exports.writing import ExportRequest
from approvals.audit.live import check_log
from approvals.compliance.erasure import request_erasure
from tests.approvals.audit.logs import verdict_on, write_events
from tests.browser.accessibility import assert_accessible

LINES_OF_TEXT = """element => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return new Set([...range.getClientRects()].map(box => box.top)).size;
}"""


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


@pytest.fixture
def pages(world):
    """Every audit page, with something on it."""
    world.configure('[[rules]]\nname = "Large refunds"\nover = { USD = "50.00" }\napprovals = 2')
    payment = world.payment(20000)
    world.paid_refund(payment, 1200)
    evidence = [{"label": "Ticket 881", "url": "https://help.example.com/881"}]
    action = world.refund(payment, 7550, evidence=evidence, claims={"amount_paid": 20000})
    world.approve(action, reason="The photos show the damage.")
    world.run(world.approve(action, by=world.senior))
    large = world.refund(amount=987_654_321_000, currency="IDR")
    world.approve(large)
    world.run(world.approve(large, by=world.senior))
    erased = world.reject(world.refund(amount=500, currency="JPY"))
    for customer in (erased.customer_id, world.refund().customer_id):
        request_erasure(customer, by=world.compliance.actor, reference="Ticket 902")
    for format in ("xlsx", "bundle"):
        stored.queue_export(ExportRequest(format=format), by=world.compliance)
    stored.run_next_export()
    check_log()
    others = ("exports", "controls", "access", "integrity", "erasure")
    return [
        *(
            "/audit/",
            f"/audit/actions/{action.id}/",
            f"/audit/events/{world.events(action)[0].id}/",
        ),
        *(f"/audit/{name}/" for name in others),
    ]


@pytest.mark.parametrize("width", [1440, 375])
def test_every_page_is_accessible_and_fits(world, open_page, pages, width):
    page = open_page(world.compliance, viewport={"width": width, "height": 900})
    for url in pages:
        assert page.goto(url).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= width, url
        assert_accessible(page)
    page.goto("/audit/controls/")
    assert page.get_by_text("9,876,543,210").evaluate(LINES_OF_TEXT) == 1


def test_compliance_filters_exports_and_follows_a_large_export(world, worker, compliance_page):
    page, action = compliance_page, world.reject(world.refund())
    page.goto("/audit/")
    page.get_by_label("Payment ID").fill(action.target)
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    register = page.get_by_role("group", name="Export register of actions")
    with downloaded(page, register.get_by_text("CSV")).open(encoding="utf-8-sig") as file:
        assert [row["action_id"] for row in csv.DictReader(file)] == [action.id]

    with transaction.atomic():
        write_events(stored.AT_ONCE)
    page.get_by_role("link", name="Clear").click()
    page.get_by_role("button", name="Evidence bundle").click()
    bundle = downloaded(page, page.get_by_role("link", name="Download"))
    assert verdict_on(bundle).events > stored.AT_ONCE

    page.get_by_role("link", name="Integrity").click()
    page.get_by_role("button", name="Verify now").click()
    expect(page.locator("#result")).to_contain_text("The log was intact")
