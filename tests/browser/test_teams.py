from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.approvals.teams.staffing import BOTH_TEAMS, FRAUD_QUEUE, member
from tests.browser.accessibility import assert_accessible
from tests.browser.visiting import arrive, check, click


def test_a_deputy_completes_the_teams_for_someone_who_is_away(world, open_page):
    world.configure(BOTH_TEAMS + FRAUD_QUEUE)
    sam, sue = member(world, "sam", "support"), member(world, "sue", "support")
    action = world.approve(world.refund(amount=6000), sam)

    away = open_page(member(world, "fay", "finance"))
    away.goto("/controls/teams/")
    click(away, "Name a deputy")
    arrive(away, "Your cover")
    away.get_by_label("Deputy").select_option("sue")
    away.get_by_label("Last day away").fill(f"{timezone.localdate() + timedelta(days=9)}")
    click(away, "Name this deputy")
    expect(away.get_by_text("sue will cover for you")).to_be_visible()
    assert_accessible(away)

    deputy = open_page(sue)
    deputy.goto("/controls/teams/")
    check(deputy, "Controls")
    deputy.goto(f"/actions/{action.id}/")
    expect(deputy.get_by_text("Still needs someone in finance")).to_be_visible()
    assert_accessible(deputy)
    deputy.locator("button.approve").click()
    expect(deputy.locator("#result")).to_contain_text("sue approved for fay (finance)")
