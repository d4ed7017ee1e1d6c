"""A check informs. One that does not pass is never got past unseen or unexplained."""

import pytest

from approvals.audit.wording import describe
from approvals.audit.working_rows import compare_actions
from approvals.lifecycle.asking.previewing import preview
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.lifecycle.deciding.screen import snapshot
from approvals.models import Action
from approvals.values.errors import Conflict, Forbidden, Invalid

TOOL = """
[tools.move_booking]
connector = "office"
effect = "{effect}"
description = "Move one booking."
arguments = {{ type = "object", properties.nights.type = "integer" }}

[[rules]]
name = "Not yet checked in"
tools = ["move_booking"]
when = "facts.stay.status == 'in_house'"
warn = "The guest has checked in."

[[rules]]
name = "A week at most"
tools = ["move_booking"]
when = "arguments.nights > 7"
warn = "It is longer than a week."

[[rules]]
name = "Small refund"
over = {{ USD = "10" }}
warn = "It is large."

[[rules]]
name = "Quick"
bulk = true
"""
CHECKED_IN = {"name": "Not yet checked in", "result": "failed"}
CHECKED_IN |= {"message": "The guest has checked in."}
SHORT = {"name": "A week at most", "result": "passed"}


def stay_is(world, status):
    facts = {"stay": {"status": status} if status else {}}
    world.office.always_reply("check", {"target": "bk_1", "customer": "cus_1", "facts": facts})


def stage(world, status="booked", *, effect="irreversible", more="", nights=2):
    world.configure(TOOL.format(effect=effect) + more)
    world.grant("move_booking")
    world.office.always_reply("lookup", {"status": "absent"})
    world.office.always_reply("execute", {"status": "succeeded", "reference": "mv_1"})
    stay_is(world, status)
    return world.stage("move_booking", nights=nights)


def event_of(world, action, name):
    return [event for event in world.events(action) if event.type == f"action.{name}"][-1]


def test_passed_checks_are_listed_and_ask_for_nothing(world):
    action = stage(world)
    assert action.checks == [{"name": "Not yet checked in", "result": "passed"}, SHORT]
    assert world.run(world.approve(action, bulk=True)).state == "succeeded"
    assert event_of(world, action, "sent").detail["checks"] == action.checks


@pytest.mark.parametrize("status", ["in_house", None])
def test_one_that_does_not_pass_needs_a_look_of_its_own_and_a_reason(world, status):
    action = stage(world, status)
    with pytest.raises(Forbidden, match="a look of its own"):
        world.approve(action, bulk=True, reason="Fine.")
    with pytest.raises(Invalid, match="A check has not passed"):
        world.approve(action, reason=" \r\n")
    assert world.run(world.approve(action, reason="The manager agreed.")).state == "succeeded"


def test_each_decision_keeps_the_list_and_it_can_be_counted(world):
    approved = world.approve(stage(world, "in_house"), reason="Agreed.")
    rejected = world.reject(world.stage("move_booking", nights=3))
    assert event_of(world, approved, "approval_given").detail["checks"] == [CHECKED_IN, SHORT]
    assert event_of(world, rejected, "rejected").detail["checks"] == [CHECKED_IN, SHORT]
    assert Action.objects.filter(checks__contains=[CHECKED_IN]).count() == 2


@pytest.mark.parametrize("effect", ["irreversible", "reversible"])
@pytest.mark.parametrize(("status", "result"), [("in_house", "failed"), (None, "not_checkable")])
def test_one_that_stops_passing_before_the_send_returns_the_action(world, effect, status, result):
    action = stage(world, effect=effect)
    if effect == "irreversible":
        world.approve(action)
    stay_is(world, status)
    world.run(action)
    action = world.run_when_due(action)
    assert (action.state, action.checks[0]["result"]) == ("pending", result)
    assert "sent" not in world.story(action)
    assert "these checks: Not yet checked in" in describe(event_of(world, action, "returned"))
    assert world.run(world.approve(action, reason="Still right.")).state == "succeeded"
    assert compare_actions() == 1


def test_a_reason_for_one_check_does_not_answer_for_another(world):
    action = world.approve(stage(world, nights=9), reason="A long stay was agreed.")
    stay_is(world, "in_house")
    world.run(action)
    assert world.run_when_due(action).state == "pending"


def test_a_check_added_later_returns_what_is_approved(world):
    action = world.approve(stage(world))
    added = '[[rules]]\nname = "One night"\nwhen = "arguments.nights > 1"\nwarn = "Too long."'
    world.configure(TOOL.format(effect="irreversible") + added)
    assert world.run(action).state == "pending"


def test_one_that_failed_since_the_page_was_opened_is_not_approved_unseen(world):
    two = '[[rules]]\nname = "Two"\napprovals = 2'
    action = world.approve(stage(world, more=two), by=world.senior)
    seen = snapshot(action)
    stay_is(world, "in_house")
    refresh_facts(action.id)
    with pytest.raises(Conflict, match="Since you opened it: The guest has checked in"):
        world.approve(action, seen=seen, reason="Looks fine.")
    assert event_of(world, action, "approval_voided").detail["code"] == "check_failed"


def test_a_reversible_write_that_fails_waits_for_a_person_and_a_preview_says_so(world):
    assert stage(world, "in_house", effect="reversible").state == "pending"
    told = preview(world.caller, tool="move_booking", arguments={"nights": 1})
    assert told.outcome == "reviewed"
    assert told.warnings == [{"code": "check_failed", "message": "The guest has checked in."}]


def test_other_rules_hear_of_a_failed_check(world):
    rule = """[[rules]]\nname = "Up"\nwhen = "'check_failed' in warnings"\nrole = "senior" """
    assert stage(world, more=rule).required_roles == []
    assert world.stage("move_booking", nights=8).required_roles == ["senior"]
