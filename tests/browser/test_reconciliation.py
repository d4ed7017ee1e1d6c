from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible


def test_compliance_reconciles_on_demand_and_explains_a_finding(world, worker, compliance_page):
    page = compliance_page
    page.goto("/reconciliation/")
    world.stripe.refund_in_dashboard(world.payment(at=world.stripe), 4200)

    page.get_by_role("button", name="Reconcile now").click()
    expect(page.get_by_text("Nobody approved it here")).to_be_visible(timeout=60_000)
    page.wait_for_url("**/reconciliation/")
    assert_accessible(page)

    page.get_by_placeholder("What explains it?").fill("Agreed by phone.")
    page.get_by_role("button", name="Mark as explained").click()
    page.get_by_role("link", name="Explained or resolved").click()
    expect(page.get_by_text("Agreed by phone.")).to_be_visible()
    assert_accessible(page)
