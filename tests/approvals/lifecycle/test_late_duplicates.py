"""The same refund comes about another way, after people have had their say."""

import pytest

from approvals.lifecycle.deciding import amending, refreshing, screen
from approvals.lifecycle.sending import recovery
from approvals.values.errors import Conflict, Invalid


def paid(provider):
    return [refund["amount"] for refund in provider.refunds]


def warnings(action):
    return [warning["code"] for warning in action.warnings]


def lower(world, action, amount):
    return amending.amend(action.id, by=world.analyst, digest=action.digest, amount=amount)


def settle(world, action):
    return recovery.settle(action.id, by=world.senior, happened=False, note="Not in the dashboard.")


def settled_as_not_done(world, provider):
    provider.fault("execute", "500_then_pay_late")
    return settle(world, world.paid_refund(world.payment(at=provider)))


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


def test_the_replacement_may_be_the_older_of_the_two(world, provider):
    payment = world.payment(at=provider)
    older = world.refund(payment)
    provider.fault("execute", "500_then_pay_late")
    newer = settle(world, world.paid_refund(payment))
    world.approve(older)
    provider.finish_late()
    world.run_when_due(newer)

    assert world.run_when_due(world.run(older)).state == "pending"
    assert paid(provider) == [2550]


@pytest.mark.parametrize("looked_up", [True, False])
def test_a_warning_of_one_duplicate_does_not_cover_another(world, provider, looked_up):
    payment = world.paid_refund(world.payment(at=provider)).target
    provider.fault("execute", "500_then_pay_late")
    second = settle(world, world.paid_refund(payment))
    replacement = world.approve(world.refund(payment), reason="For the second parcel.")
    provider.finish_late()
    if looked_up:
        world.run_when_due(second)

    replacement = world.run_when_due(world.run(replacement))

    assert (replacement.state, paid(provider)) == ("pending", [2550, 2550])
    assert replacement.warnings[0]["message"].endswith("There is 1 more like it.")


def test_twins_that_were_approved_knowingly_both_run(world):
    first = world.approve(world.refund())
    assert world.paid_refund(first.target).state == "succeeded"

    assert world.run(first).state == "succeeded"


def test_a_page_that_showed_one_duplicate_does_not_approve_past_two(world):
    payment = world.payment()
    world.office.refund_in_dashboard(payment, 2550)
    world.paid_refund(payment)
    action = world.refund(payment)
    world.office.refund_in_dashboard(payment, 2550)
    refreshing.refresh_facts(action.id)

    with pytest.raises(Conflict, match="2 more like it"):
        world.approve(action, seen=screen.snapshot(action), reason="Three parcels.")


@pytest.mark.parametrize(
    ("news", "state"), [("same", "pending"), ("dispute", "pending"), ("other", "approved")]
)
def test_a_first_approval_does_not_outlast_news_of_a_second_payout(world, news, state):
    world.configure('[[rules]]\nname = "Two"\napprovals = 2')
    action = world.approve(world.refund())
    if news == "dispute":
        world.office.open_dispute(action.target)
    else:
        world.office.refund_in_dashboard(action.target, 2550 if news == "same" else 100)
    refreshing.refresh_facts(action.id)

    assert world.approve(action, by=world.analyst2, reason="It is still owed.").state == state


def test_a_request_is_still_a_twin_once_it_is_amended_and_paid(world):
    first = world.refund(amount=5000)
    twin = world.refund(first.target, 5000)
    lowered = world.run(world.approve(lower(world, first, 4000)))

    with pytest.raises(Invalid, match="It has a warning"):
        world.approve(refreshing.refresh_facts(twin.id))
    assert world.fresh(twin).warnings[0]["message"] == (
        f"The same request has already gone through, for $40.00: {lowered.id}."
    )


@pytest.mark.parametrize("paid_by", ["us", "hand"])
def test_lowering_a_duplicate_keeps_its_warning(world, paid_by):
    payment = world.payment()
    (world.paid_refund if paid_by == "us" else world.office.refund_in_dashboard)(payment, 2550)

    assert warnings(lower(world, world.refund(payment), 2500)) == ["possible_duplicate"]


def test_a_refund_that_lands_late_needs_attention_until_a_person_has_seen_it(world):
    original = settled_as_not_done(world, world.office)
    world.office.finish_late()
    for status in ("submitted", "succeeded"):
        world.office.set_refund_status(world.office.refunds[0]["reference"], status)
        original = world.run_when_due(original)
        assert (original.state, original.attention) == (status, "reversed")


def test_a_renamed_connector_keeps_its_reservations_and_its_twins(world):
    world.office.fault("execute", "500_then_pay_late")
    unknown = world.paid_refund(world.payment(10000), 4000)
    world.rename_office()

    with pytest.raises(Invalid, match=r"\$60\.00 is left"):
        world.refund(unknown.target, 7000)
    assert warnings(world.refund(unknown.target, 4000)) == ["possible_duplicate"]
