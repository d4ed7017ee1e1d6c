from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.console.review.bookings import NEW_NIGHTS, change_stay


def test_a_change_with_a_failed_check_is_judged_on_one_screen_by_keyboard(world, analyst_page):
    page, notes = analyst_page, "Late arrival.\nNeeds a cot for {}."
    booking = {"status": "in_house", "notes": notes.format("one night")}
    action = change_stay(
        world, booking=booking, board="half_board", nights=NEW_NIGHTS, notes=notes.format("a week")
    )
    page.goto(f"/actions/{action.id}/")
    for part in (".lines", "[data-check=failed]", "#guidance", ".verbs"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    rows = page.locator(".compared tbody tr:visible")
    expect(rows).to_have_count(3)
    page.get_by_role("checkbox", name="Show 2 unchanged rows").press("Space")
    expect(rows).to_have_count(5)
    assert_accessible(page)

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.keyboard.press("a")
    expect(page.locator("#reason")).to_be_focused()
    page.keyboard.type("The desk agreed.")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    assert world.fresh(action).state == "approved"
