from datetime import timedelta

from playwright.sync_api import expect

from approvals.models import Pause
from approvals.outbox.delivery import deliver_due
from tests.approvals.outbox.conftest import listener  # noqa: F401
from tests.approvals.outbox.listeners import pass_time, webhook
from tests.browser.accessibility import assert_accessible
from tests.console.oversight import past
from tests.console.oversight.test_controls import CONTROLS


def assert_fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size(size)


def test_insights_draws_its_charts_and_follows_the_period(world, compliance_page):
    page = compliance_page
    past.busy_month(world, 150, days=6)
    page.goto("/insights/")
    page.get_by_role("link", name="7 days").click()
    page.get_by_text("Show as a table").click()
    expect(page.locator("#volume tbody tr")).to_have_count(7)
    assert page.locator(".plot g").last.bounding_box()["width"] > 20
    expect(page.locator("#reviewers tr", has_text="analyst2")).to_contain_text("Worth a look")
    assert_accessible(page)
    assert_fits_a_phone(page)

    page.get_by_label("First day").fill("2024-01-01")
    page.get_by_label("Last day").fill("2024-01-31")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_text("No action was staged in this period")).to_be_visible()


def test_a_senior_pauses_watches_what_is_in_flight_and_resumes(world, office, senior_page):
    page = senior_page
    world.configure(CONTROLS)
    office.fault("execute", "pay_then_drop")
    action = world.paid_refund()
    page.goto("/controls/")
    page.get_by_label("What to pause").select_option("support-bot")
    page.get_by_label("Reason").fill("It is looping.")
    page.keyboard.press("Enter")
    expect(page.locator(".flights")).to_contain_text("Unknown")
    assert_accessible(page)
    assert_fits_a_phone(page)

    world.run_when_due(action)
    expect(page.get_by_text("Nothing is in flight")).to_be_visible()
    page.get_by_role("button", name="Resume agent support-bot").click()
    expect(page.locator("#history")).to_contain_text("It is looping.")
    assert not Pause.objects.in_force().exists()
    assert_accessible(page)


def test_budgets_limits_and_rules_are_accessible(world, analyst_page):
    page = analyst_page
    world.configure(CONTROLS)
    world.paid_refund(amount=5000)
    world.refund(amount=4000)
    page.goto("/controls/")
    for tab, text in {
        "Budgets": "$10.00 left",
        "Approver limits": "$50.00 of $200.00",
        "Rules": "2 different people",
    }.items():
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator("main")).to_contain_text(text)
        assert_accessible(page)
        assert_fits_a_phone(page)


def test_an_admin_follows_the_notice_tests_the_receiver_and_dismisses(world, admin_page, listener):  # noqa: F811
    page = admin_page
    world.configure(webhook("ledger", listener))
    listener.answer_with(500)
    world.reject(world.refund())
    pass_time(timedelta(days=3))
    deliver_due()
    page.goto("/controls/")
    page.get_by_role("link", name="See deliveries").click()
    expect(page.locator("#troubled")).to_contain_text("Given up")
    assert_accessible(page)
    assert_fits_a_phone(page)

    listener.answer_with(200)
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("The test is waiting for a worker")).to_be_visible()
    deliver_due()
    expect(page.get_by_text("Test delivered")).to_be_visible()

    page.get_by_role("button", name="Dismiss all").click()
    page.get_by_role("button", name="Dismiss for good").click()
    expect(page.get_by_text("1 message will not be sent.")).to_be_visible()
    expect(page.locator("#troubled")).to_have_count(0)
