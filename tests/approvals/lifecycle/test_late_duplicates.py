"""The same refund comes about another way, after people have had their say."""

import pytest

from approvals.errors import Invalid
from approvals.lifecycle import amending, recovery


def paid(provider):
    return [refund["amount"] for refund in provider.refunds]


def warnings(action):
    return [warning["code"] for warning in action.warnings]


def settled_as_not_done(world, provider):
    provider.fault("execute", "500_then_pay_late")
    action = world.paid_refund(world.payment(at=provider))
    return recovery.settle(action.id, by=world.senior, happened=False, note="Not in the dashboard.")


@pytest.mark.parametrize("looked_up", [True, False])
def test_a_replacement_returns_to_people_when_the_original_lands(world, provider, looked_up):
    original = settled_as_not_done(world, provider)
    replacement = world.approve(world.refund(original.target))
    provider.finish_late()
    if looked_up:
        assert world.run_when_due(original).state == "succeeded"

    replacement = world.run_when_due(world.run(replacement))

    assert paid(provider) == [2550]
    assert replacement.state == "pending"
    assert "possible_duplicate" in warnings(replacement)
    assert world.run(world.approve(replacement, reason="Two parcels.")).state == "succeeded"


def test_a_replacement_is_warned_of_an_original_that_only_the_provider_knows(world, provider):
    original = settled_as_not_done(world, provider)
    provider.finish_late()

    assert warnings(world.refund(original.target)) == ["possible_duplicate"]


def test_a_refund_made_by_hand_stops_a_resend(world, provider):
    provider.fault("execute", "garbage")
    action = world.paid_refund(world.payment(at=provider))
    provider.refund_in_dashboard(action.target, 2550)

    action = world.run_when_due(world.run_when_due(action))

    assert paid(provider) == [2550]
    assert action.state == "unknown"
    assert "done another way" in action.error["message"]


def test_a_window_that_is_declared_later_resends_nothing_from_before(world):
    world.configure(window=None)
    world.office.fault("execute", "500")
    action = world.paid_refund()
    world.configure(window="24h")

    assert world.run_when_due(action).state == "unknown"
    assert world.office.executions == 1


def test_the_watch_on_a_settled_action_runs_from_the_settlement(world):
    world.configure(window=None)
    world.office.fault("execute", "500_then_pay_late")
    action = world.paid_refund()
    world.pass_time(days=4)
    recovery.settle(action.id, by=world.senior, happened=False, note="Not there.")
    world.run_when_due(action)
    world.office.finish_late()

    assert world.run_when_due(action).state == "succeeded"


def test_after_a_restore_an_amendment_does_not_pass_for_one_of_another_amount(world):
    action = world.refund(amount=5000)
    world.office.refund_in_dashboard(action.target, 4000, action_id=f"{action.id}-2")

    with pytest.raises(Invalid, match=r"already paid this request, as .*-2 for \$40\.00"):
        amending.amend(action.id, by=world.analyst, digest=action.digest, amount=1000)
