import re

from django.utils import timezone
from playwright.sync_api import expect

from approvals.controls.pauses import pause
from approvals.lifecycle.deciding import teamwork
from approvals.models import Action
from tests.browser.accessibility import assert_accessible
from tests.console.oversight import past


def row(page, action):
    return page.locator(f"#row-{action.id}")


def test_rows_stay_put_under_the_pointer_while_the_queue_changes(world, analyst_page):
    page = analyst_page
    first, second = world.refund(), world.refund()
    Action.objects.filter(pk=first.pk).update(warnings=[{"code": "a_" * 20, "message": ""}] * 4)
    page.goto("/")
    row(page, second).get_by_role("checkbox").check()
    place = row(page, second).bounding_box()

    world.reject(first, by=world.analyst2)
    teamwork.claim(second.id, by=world.senior)
    third = world.refund()
    pause("all", by=world.senior.actor, reason="Checking something.")
    expect(row(page, first)).to_contain_text("No longer in this list")
    expect(row(page, second)).to_contain_text("senior")
    expect(row(page, third)).to_be_visible()
    expect(page.get_by_text("Everything is paused.")).to_be_visible()
    assert row(page, second).bounding_box() == place
    assert_accessible(page)

    page.keyboard.press(".")
    expect(row(page, first)).to_have_count(0)
    expect(row(page, second).get_by_role("checkbox")).to_be_checked()


def test_search_and_filters_are_kept_in_the_address(world, analyst_page):
    page = analyst_page
    small, large = world.refund(), world.refund(amount=125000)
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type(small.target)
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/?q={small.target}")
    expect(row(page, large)).to_have_count(0)

    page.goto("/")
    page.get_by_role("search").get_by_text("Filters").click()
    page.get_by_label("Amount").fill("1,250")
    page.keyboard.press("Enter")
    expect(page.get_by_text("is ambiguous")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Amount").fill("$1,250.00")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"/\?amount=%241%2C250.00$"))
    expect(page.locator("tbody tr")).to_have_id(f"row-{large.id}")


def test_several_actions_are_approved_together(world, analyst_page):
    world.configure('[[rules]]\nname = "Small refunds"\nbulk = true\nqueue = "small"')
    page = analyst_page
    actions = [world.refund(), world.refund(), world.refund(claims={"disputed": True})]
    page.goto("/")
    for key in "jxjxjx":
        page.keyboard.press(key)
    expect(page.locator("#chosen")).to_have_text("3 selected")
    page.keyboard.press("a")
    expect(page.locator("#left-out")).to_contain_text(actions[2].title)
    assert_accessible(page)
    approve = page.get_by_role("button", name="Approve 2 actions for $51.00")
    page.keyboard.type("a stray a sentence")
    expect(approve).not_to_be_focused()
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Approved 2 actions")
    assert [world.fresh(a).state for a in actions] == ["approved", "approved", "pending"]


def test_an_empty_queue_that_fills_can_be_started_and_selected_whole(world, open_page):
    page = open_page(world.analyst, viewport={"width": 1280, "height": 800})
    page.goto("/")
    expect(page.get_by_role("link", name="Start reviewing")).to_be_hidden()
    title = "Refund $1,250.00 of ch_3QxKp2LkdIwHu7ix1mWb9ZsA"
    first = past.action(timezone.now(), "pending", 125000, title=title)
    Action.objects.bulk_create([first])
    link = row(page, first).get_by_role("link")
    assert link.evaluate("link => link.scrollWidth <= link.clientWidth && link.offsetHeight < 30")
    page.keyboard.press("n")
    page.wait_for_url("**/actions/**")

    oldest, *_ = past.backlog(59)
    page.goto("/")
    page.keyboard.press("X")
    expect(page.locator("#chosen")).to_have_text("50 selected")
    page.keyboard.press("*")
    expect(page.locator("#chosen")).to_have_text("Every page selected")
    row(page, oldest).get_by_role("checkbox").uncheck()
    expect(page.locator("#chosen")).to_have_text("49 selected")
    page.keyboard.type("*r")
    expect(page.get_by_role("heading", level=1)).to_have_text("Reject 60 actions?")


def test_a_lost_connection_is_announced_until_it_is_back(world, analyst_page):
    analyst_page.goto("/")
    analyst_page.context.set_offline(True)
    expect(analyst_page.get_by_text("No connection to Secondkey.")).to_be_visible()
    analyst_page.context.set_offline(False)
    expect(analyst_page.get_by_text("No connection to Secondkey.")).to_be_hidden()


def test_polling_is_marked_so_that_an_idle_session_still_ends(world, analyst_page):
    analyst_page.goto("/")
    with analyst_page.expect_request(lambda request: "hx-request" in request.headers) as poll:
        pass
    assert poll.value.headers["x-background"] == "1"


def test_shortcuts_are_listed_and_can_be_turned_off(world, analyst_page):
    page = analyst_page
    page.goto("/")
    page.keyboard.press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    assert_accessible(page)
    page.reload()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).not_to_be_focused()


def test_on_a_phone_the_queue_fits_and_the_menu_opens(world, open_page):
    teamwork.claim(world.refund(amount=15000000, currency="IDR").id, by=world.analyst2)
    page = open_page(world.analyst, viewport={"width": 320, "height": 700})
    page.goto("/")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_label("Select:").check()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    heights = page.locator(".button:visible").evaluate_all("all => all.map(it => it.offsetHeight)")
    assert min(heights) >= 44
    assert_accessible(page)
    page.goto("/actions/none/")
    assert_accessible(page)
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Queue", exact=True).click()
    page.wait_for_url("/")
