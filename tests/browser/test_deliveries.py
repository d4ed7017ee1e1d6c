from datetime import timedelta

from playwright.sync_api import expect

from approvals.outbox.delivery import deliver_due
from tests.approvals.outbox.conftest import listener  # noqa: F401
from tests.approvals.outbox.listeners import pass_time, webhook

HIDDEN_PIXELS = "tables => Math.max(...tables.map(it => it.scrollWidth - it.clientWidth))"


def test_no_button_is_cut_off_and_dismissing_asks_first(world, listener, admin_page):  # noqa: F811
    page = admin_page
    world.configure(webhook("ledger-of-the-finance-team", listener))
    listener.answer_with(500)
    world.reject(world.refund())
    pass_time(timedelta(days=3))
    deliver_due()
    page.goto("/deliveries/")
    for width in (360, 900, 1110, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".table-wrap").evaluate_all(HIDDEN_PIXELS) == 0, width

    page.get_by_role("button", name="Dismiss", exact=True).click()
    page.get_by_role("button", name="Dismiss for good").click()
    expect(page.get_by_text("1 message will not be sent.")).to_be_visible()
