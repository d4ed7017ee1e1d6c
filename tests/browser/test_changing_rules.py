from playwright.sync_api import expect

from approvals.config.active import active
from tests.approvals.drafting.conftest import second  # noqa: F401
from tests.browser.visiting import arrive, check, click


def test_a_lead_adds_a_check_with_no_code_and_a_second_admin_agrees(
    world,
    second,  # noqa: F811
    admin_page,
    open_page,
):
    world.reject(world.refund(reason="duplicate"))
    world.refund()
    page = admin_page
    page.goto("/manage/configuration/")
    click(page, "Change the rules")
    arrive(page, "Your draft")
    click(page, "Add a check")
    arrive(page, "New check")
    page.get_by_label("Name").fill("Not a duplicate")
    page.get_by_label("Warning").fill("Look for the other charge.")
    page.get_by_label("refund_payment").check()
    page.get_by_label("And only when").select_option(label="Reason")
    page.get_by_label("Value").select_option(label="Duplicate")
    expect(page.locator("#preview")).to_contain_text("1 of the latest 2")
    check(page, "New check")
    click(page, "Save in the draft")
    click(page, "Review and propose")
    expect(page.locator("#backtest")).to_contain_text("1 of 1 that people rejected")
    expect(page.locator("#trial")).to_contain_text("Passed")
    page.get_by_label("A recent one").select_option(index=1)
    expect(page.locator("#trial")).to_contain_text("Failed")
    page.get_by_label("Why this change?").fill("Duplicates slip through.")
    click(page, "Propose it")
    expect(page.get_by_text("You proposed this, so another admin must agree.")).to_be_visible()

    other = open_page(second)
    other.goto("/")
    other.get_by_role("link", name="Read proposal").click()
    expect(other.locator("#backtest")).to_contain_text("Of 2 actions")
    check(other, "Proposal")
    click(other, "Agree and put it in force")
    expect(other.get_by_text("is in force.")).to_be_visible()
    assert active().rules[-1].when == "arguments.reason == 'duplicate'"
