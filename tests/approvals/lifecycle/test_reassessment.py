"""Rules go on binding an action until it is sent."""

import pytest

from approvals.access.people import update_person
from approvals.controls import configuration
from approvals.lifecycle.deciding import amending, refreshing, undoing
from approvals.lifecycle.sending.sweeper import sweep
from approvals.values.actors import SHELL
from approvals.values.errors import Conflict

RULE = '[[rules]]\nname = "Refunds"\ntools = ["refund_payment"]\n'


def test_a_rule_hears_of_a_warning_that_comes_up_after_approval(world):
    world.configure(RULE + 'when = "\'facts_changed\' in warnings"\ndeny = "It has changed."')
    action = world.approve(world.refund())
    world.office.refund_in_dashboard(action.target, 2500)

    action = world.run_when_due(world.run(action))

    assert (action.state, action.warnings, world.office.executions) == ("cancelled", [], 0)


def test_the_facts_that_cancel_an_action_are_kept(world):
    world.configure(RULE + 'when = "size(facts.refunds) > 0"\ndeny = "One refund only."')
    action = world.refund()
    reference = world.office.refund_in_dashboard(action.target, 100)

    refreshing.refresh_facts(action.id)

    assert world.story(action) == ["staged", "reassessed", "cancelled"]
    for facts in (world.fresh(action).facts, world.events(action)[1].personal_detail["facts"]):
        assert [refund["reference"] for refund in facts["refunds"]] == [reference]


def test_a_rule_that_gets_stricter_binds_and_shows_its_new_version(world):
    first = world.configure(RULE + "approvals = 1")
    action = world.refund()
    world.configure(RULE + "approvals = 1\n[limits]\ncalls_per_minute = 7")
    assert world.fresh(action).rules == [{"name": "Refunds", "version": first.number}]

    stricter = world.configure(RULE + 'approvals = 2\nescalate_after = "1h"')
    for _ in range(2):
        world.pass_time(hours=2)
        sweep()
        refreshing.refresh_facts(action.id)

    assert world.fresh(action).rules == [{"name": "Refunds", "version": stricter.number}]
    assert world.story(action).count("escalated") == 1


def test_an_action_that_returns_to_people_can_still_escalate(world):
    world.configure(RULE + 'escalate_after = "1h"\nhold = "30m"')
    action = world.approve(world.refund())
    update_person("analyst", by=None, active=False)
    world.pass_time(hours=2)

    sweep()

    assert world.fresh(action).attention == "escalated"


def test_a_used_up_budget_does_not_refuse_an_undo(world):
    world.configure('[[budgets]]\nname = "One"\nper = "all"\nwindow = "1h"\nmax_count = 1')
    tagged = world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="oops"))

    assert world.run(undoing.undo(tagged.id, by=world.analyst)).state == "succeeded"


def test_a_deadline_that_fresh_facts_bring_forward_stops_the_call(world):
    world.configure(RULE + 'when = "\'facts_changed\' in warnings"\nexpires_after = "1h"')
    action = world.refund()
    world.pass_time(hours=5)
    world.approve(action)
    world.office.refund_in_dashboard(action.target, 100)

    assert world.run_when_due(world.run(action)).state == "expired"
    assert world.office.executions == 0


def test_what_is_now_routed_elsewhere_is_cancelled(world):
    action = world.refund()
    rerouted = world.config_text().replace('txn_ = "office"', 'txn_ = "stripe", old_ = "office"')
    configuration.apply(rerouted, by=SHELL)

    assert world.fresh(action).error["code"] == "tool_not_listed"


def test_facts_about_another_customer_neither_refresh_nor_amend(world):
    action = world.refund()
    world.office.ledger.change("payments", action.target, customer="cus_other")

    with pytest.raises(Conflict, match="another record or customer"):
        refreshing.refresh_facts(action.id)
    with pytest.raises(Conflict, match="another record or customer"):
        amending.amend(action.id, by=world.analyst, digest=action.digest, amount=100)


def test_what_a_stricter_schema_refuses_is_cancelled(world):
    def allow(most):
        world.configure(
            '[tools.grant_points]\nconnector = "office"\neffect = "irreversible"\n'
            f'arguments = {{ type = "object", properties.points.maximum = {most} }}'
        )

    allow(1000)
    world.grant("grant_points")
    world.office.always_reply("check", {"target": "acc_1", "facts": {}})
    few, many = (world.stage("grant_points", points=points) for points in (50, 900))
    allow(100)

    assert (world.fresh(few).state, world.fresh(many).error["code"]) == ("pending", "tool_changed")


@pytest.mark.parametrize("limit", ["per_action", "per_day"])
def test_a_lower_limit_voids_the_approvals_that_it_would_have_refused(world, limit):
    payment = world.payment(200000)
    actions = [world.approve(world.refund(payment, amount)) for amount in (20000, 30000, 10000)]
    world.configure(f'[approver_limits.analyst]\n{limit} = {{ USD = "500" }}')

    assert [world.run(each).state for each in actions] == ["succeeded", "succeeded", "pending"]
