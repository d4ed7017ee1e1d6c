"""Rules go on binding an action until it is sent."""

from approvals.access.people import update_person
from approvals.lifecycle import refreshing, undoing
from approvals.lifecycle.sweeper import sweep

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
