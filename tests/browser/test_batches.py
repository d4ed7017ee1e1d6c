from playwright.sync_api import expect

from tests.approvals.batches.sending import mixed, paid_out, refund_item, sent, tended
from tests.browser.accessibility import assert_accessible
from tests.browser.visiting import click


def test_a_batch_is_found_in_the_queue_approved_followed_and_stopped(world, analyst_page):
    page, batch = analyst_page, mixed(world, name="March outage.xlsx")
    page.goto("/")
    page.get_by_role("link", name="Open the batch March outage.xlsx").click()
    assert_accessible(page)
    click(page, "Approve 3 rows for €10.00 + $51.00")
    expect(page.locator("#phase")).to_have_text("Applying a decision")
    paid_out(tended(batch))
    expect(page.locator("#totals")).to_contain_text("Succeeded")
    with page.expect_download() as download:
        page.get_by_role("link", name="Outcome as XLSX").click()
    assert download.value.suggested_filename.endswith(".xlsx")

    later = sent(world, [refund_item(world), refund_item(world)])
    page.get_by_role("link", name="Batches").first.click()
    assert_accessible(page)
    page.get_by_role("link", name="Refund payment").click()
    tended(later)
    expect(page.locator("#decide")).to_contain_text("Approve 2 rows")
    click(page, "Stop…")
    click(page, "Stop and cancel the rest")
    expect(page.locator("#phase")).to_have_text("Stopped")
