"""The whole job, with the real web server and the real workers."""

import csv
import threading

import httpx
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.factories import PASSWORD


def test_a_refund_is_staged_reviewed_approved_paid_and_exported(world, web, worker, open_page):
    world.configure(timeout="60s")
    page = open_page()
    page.goto("/")
    page.fill("[name=login]", "analyst")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No agent has staged anything yet")).to_be_visible()

    payment = world.payment(16589, "GBP", method="Visa 4242")
    arguments = {"transaction_id": payment, "amount": 2550, "currency": "GBP"}
    staged = httpx.post(
        f"{web.url}/api/v1/actions",
        headers={"Authorization": f"Bearer {world.key}", "Idempotency-Key": "jars"},
        json={
            "tool": "refund_payment",
            "arguments": {**arguments, "reason": "requested_by_customer"},
            "case": {
                "summary": "Six jars arrived broken.",
                "evidence": [{"label": "Ticket 881", "url": "https://help.example.com/881"}],
                "claims": {"amount_paid": 16589},
            },
        },
        timeout=60,
    ).json()

    page.get_by_role("link", name=staged["title"]).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Refund £25.50 to Visa 4242")
    expect(page.locator("#summary")).to_have_text("Six jars arrived broken.")
    assert world.office.refunds == []

    # The provider is held until the page has loaded, so that only a live update can show it paid.
    loaded = threading.Event()
    world.office.before("execute", lambda: loaded.wait(60))
    page.get_by_role("button", name="Refund £25.50 to Visa 4242").click()
    page.wait_for_url("**/?decided=*")
    page.evaluate("window.neverReloaded = true")
    loaded.set()
    expect(page.locator("#result")).to_contain_text("Paid. £25.50 was refunded")
    assert page.evaluate("window.neverReloaded")
    assert [refund["amount"] for refund in world.office.refunds] == [2550]
    assert_accessible(page)

    auditor = open_page(world.compliance)
    auditor.goto(f"/audit/?action={staged['id']}")
    with auditor.expect_download() as download:
        events = auditor.get_by_role("group", name="Export events")
        events.get_by_role("button", name="CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    actors = {row["type"]: row["actor"] for row in rows}
    assert actors["action.staged"] == "support-bot"
    assert actors["action.approval_given"] == "analyst"
    (paid,) = (row for row in rows if row["type"] == "action.succeeded")
    assert (paid["amount"], paid["currency"]) == ("25.50", "GBP")
