from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.console.review.threads import refund_in, say


def test_the_last_turn_is_in_view_and_an_early_one_can_be_found(world, analyst_page):
    page, action = analyst_page, refund_in(world)
    small_talk = ["user: Hello?", "assistant: One moment."] * 20
    say(world, "assistant: I can **refund $25.50** today.", *small_talk, "user: Yes, go ahead.")
    page.goto(f"/actions/{action.id}/")
    first, last = page.locator(".turns li").first, page.locator(".turns li").last
    expect(last).to_be_in_viewport(ratio=0.9)
    expect(first).not_to_be_in_viewport()
    assert_accessible(page)

    page.keyboard.press("f")
    page.keyboard.type("can refund $25.50 to")
    expect(page.locator("#found")).to_have_text("1 of 1")
    expect(first).to_be_in_viewport()

    say(world, "user: No, wait.")
    expect(page.locator("#conversation-changed")).to_be_visible()
    expect(last).to_contain_text("No, wait.")


def test_a_case_is_decided_by_keyboard_and_fits_a_phone(world, analyst_page):
    page = analyst_page
    actions = [refund_in(world, amount) for amount in (2550, 1000, 700)]
    say(world, *["user: Refund the first and the third."] * 30)
    page.goto(f"/actions/{actions[0].id}/")
    page.keyboard.press("+")
    expect(page.locator("#case-totals")).to_contain_text("Going out $42.50")

    for number, key in ((1, "ArrowRight"), (2, "ArrowLeft"), (3, "ArrowRight")):
        page.locator(f"#write-{number}").get_by_label("Leave").press(key)
    page.locator("#reason-2").fill("Not asked for.")
    expect(page.locator("#consequence")).to_have_text("Confirm: approve 2 ($32.50 out), reject 1")
    search, turns = (page.locator(part).bounding_box() for part in ("#find", "#transcript"))
    assert search["y"] + search["height"] <= turns["y"]
    assert_accessible(page)
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.locator("h1").click()
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(page.locator("#result")).to_contain_text("3 decisions were recorded.")
    assert [world.fresh(it).state for it in actions] == ["approved", "rejected", "approved"]
    world.run(actions[0])
    expect(page.locator("#write-1 > summary")).to_contain_text("Succeeded")
    assert_accessible(page)
