from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.console.review.test_ties import tied


def test_a_long_thread_fits_a_phone_and_leads_to_its_other_actions(world, analyst_page):
    page, thread = analyst_page, "zendesk/" + "8" * 240
    first = tied(world, "first", thread=thread)
    action = tied(world, thread=thread, metadata={"run": "r" * 300}, after=first.id)
    world.refund()
    page.goto(f"/actions/{world.approve(action).id}/")
    page.locator("#metadata summary").click()
    assert_accessible(page)
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_role("link", name="zendesk/").press("Enter")
    expect(page.locator("tr[id^=row-]")).to_have_count(2)
