from playwright.sync_api import expect

from approvals.lifecycle import pins
from tests.approvals.upstreams.conftest import shop  # noqa: F401
from tests.approvals.upstreams.shop import REWORDED, accept
from tests.browser.visiting import check, click


def test_an_admin_follows_a_changed_tool_from_health_to_its_acceptance(
    world,
    shop,  # noqa: F811
    admin_page,
):
    page = admin_page
    world.approve(world.stage("cancel_order", order_id="ord_1"))
    shop.tools["cancel_order"]["description"] = f"{REWORDED}<script>"
    read = shop.tools.pop("get_order")
    pins.watch("shop")

    page.goto("/manage/health/")
    expect(page.get_by_text("2 tools withheld")).to_be_visible()
    page.get_by_role("link", name="See the difference").first.click()
    check(page, "Changed tools")
    expect(page.locator(".diff .added")).to_contain_text("refund it<U+200B> twice.<script>")
    expect(page.get_by_text("1 approved action waits.")).to_be_visible()
    expect(page.get_by_text("The upstream no longer offers get_order")).to_be_visible()

    shop.tools["get_order"] = read
    number = accept(world, shop).number
    page.goto("/manage/configuration/")
    click(page, f"Version {number}")
    expect(page.get_by_role("heading", name="New definition of cancel_order")).to_be_visible()
    expect(page.get_by_text("changed at the upstream")).to_have_count(0)
