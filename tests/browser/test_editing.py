from playwright.sync_api import expect

from approvals.models import Action
from tests.approvals.lifecycle.editing import parcel, shop  # noqa: F401
from tests.browser.accessibility import assert_accessible


def test_an_analyst_edits_a_parcel_and_is_not_offered_its_approval(world, shop, analyst_page):  # noqa: F811
    page, original = analyst_page, parcel(world)
    page.goto(f"/actions/{original.id}/")
    with page.expect_navigation():
        page.keyboard.press("e")
    page.get_by_label("Speed").select_option(label="express")
    page.get_by_label("Street").fill("Lane 12")
    page.get_by_role("button", name="Add a row to Items").press("Enter")
    expect(page.get_by_label("Sku").nth(2)).to_be_focused()
    page.keyboard.type("spoon")
    page.get_by_label("Count").nth(2).fill("0")
    page.get_by_label("Why you change it").fill("We lost the first parcel, and they have moved.")
    page.get_by_role("button", name="Save for someone else").press("Enter")
    expect(page.get_by_label("Count").nth(2)).to_be_focused()
    assert_accessible(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.emulate_media(color_scheme="dark")

    page.get_by_label("Count").nth(2).fill("4")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Edited by analyst")).to_contain_text("spoon")
    expect(page.locator("#why-not")).to_contain_text("You edited")
    expect(page.locator(".approve")).to_have_count(0)
    assert_accessible(page)
    assert Action.objects.get(amends=original).arguments["items"][2] == {"sku": "spoon", "count": 4}
