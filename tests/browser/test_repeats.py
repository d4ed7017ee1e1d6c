"""Double clicks and reloads, as a browser really sends them."""

from playwright.sync_api import expect

from approvals.models import AgentKey, Remark
from tests.browser.visiting import arrive


def test_a_new_key_survives_a_double_click_and_a_reload(admin_page):
    def lose_the_first_reply(route):
        route.fetch()
        route.continue_()

    admin_page.goto("/manage/agents/new/")
    admin_page.get_by_label("Name").fill("bot")
    admin_page.route("**/agents/new/", lose_the_first_reply, times=1)
    admin_page.get_by_role("button", name="Create and show its key").click()
    arrive(admin_page, "The key for bot")
    key = admin_page.locator("#secret").inner_text()
    admin_page.reload()
    expect(admin_page.locator("#secret")).to_have_text(key)
    assert AgentKey.objects.get(agent="bot").hint == key[-4:]


def test_the_same_note_typed_again_is_a_second_note(world, analyst_page):
    analyst_page.goto(f"/actions/{world.refund().id}/")
    for count in (1, 2):
        analyst_page.locator("#note").fill("Rang them. No answer.")
        analyst_page.get_by_role("button", name="Add", exact=True).dblclick()
        expect(analyst_page.locator("#team .remark")).to_have_count(count)
    assert Remark.objects.count() == 2
