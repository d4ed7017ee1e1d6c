"""Each point at which a worker can die or freeze, and what people do about the rest."""

import time

import pytest
from django.db import OperationalError
from django.db.models.functions import Now

from approvals.access.agents import revoke_agent
from approvals.access.people import update_person
from approvals.lifecycle.enforcement import enforce
from approvals.lifecycle.sending import attempts, execution, leases, recovery
from approvals.lifecycle.sending.attempts import carry_out
from approvals.lifecycle.sending.leases import take_lease
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models import Action
from approvals.values.actors import WORKER
from approvals.values.errors import Conflict, Forbidden, Invalid


def lose_the_lease(action):
    Action.objects.filter(id=action.id).update(due_at=Now())
    sweep()


def unknown(world, fault="500"):
    world.configure(window=None)
    world.office.fault("execute", fault)
    return world.paid_refund()


def test_a_worker_that_dies_before_the_call_leaves_nothing_in_doubt(world):
    world.configure(window=None)
    action = world.approve(world.refund())
    take_lease(action)

    lose_the_lease(action)

    assert world.fresh(action).state == "approved"
    assert world.run(action).state == "succeeded"


def test_a_worker_that_wakes_after_its_lease_sends_nothing(world):
    action = world.approve(world.refund())
    frozen = take_lease(action)
    lose_the_lease(action)
    assert take_lease(world.fresh(action))

    carry_out(frozen)

    assert world.office.executions == 0
    assert world.fresh(action).state == "executing"


def test_a_late_answer_from_a_worker_that_lost_its_lease_is_evidence(world):
    action = world.approve(world.refund())
    world.office.before("execute", lambda: world.in_thread(lose_the_lease, action))

    assert world.run(action).state == "succeeded"
    assert world.story(action)[-4:] == ["sent", "unknown", "late_answer", "succeeded"]


def test_a_look_up_before_the_reply_leaves_one_record(world):
    action = world.approve(world.refund())
    world.office.before("execute", lambda: world.in_thread(recovery.look_up, action.id, by=WORKER))

    world.run(action)
    recovery.look_up(action.id, by=WORKER)

    assert world.story(action).count("succeeded") == 1


def test_a_refund_that_fails_after_succeeding_raises_an_alert_and_frees_its_amount(world, provider):
    action = world.paid_refund(world.payment(2550, at=provider))
    provider.set_refund_status(action.reference, "failed")

    action = recovery.look_up(action.id, by=WORKER)

    assert (action.state, action.attention) == ("failed", "reversed")
    assert world.refund(action.target).state == "pending"
    assert recovery.acknowledge(action.id, by=world.analyst).attention == ""


def test_only_a_senior_settles_and_only_with_a_note(world):
    action = unknown(world)
    with pytest.raises(Forbidden):
        recovery.settle(action.id, by=world.analyst, happened=True, note="Saw it.")
    with pytest.raises(Invalid):
        recovery.settle(action.id, by=world.senior, happened=True, note="")
    world.office.stop()

    action = recovery.settle(
        action.id, by=world.senior, happened=True, note="Saw it.", reference="r1"
    )

    assert (action.state, action.reference, action.attention) == ("succeeded", "r1", "")
    assert world.events(action)[-1].detail["source"] == "person"


def test_the_providers_word_beats_a_persons(world):
    action = unknown(world, "pay_then_drop")

    with pytest.raises(Conflict, match="succeeded now"):
        recovery.settle(action.id, by=world.senior, happened=False, note="Not there.")


def test_what_was_settled_as_not_done_is_still_watched(world):
    action = unknown(world, "500_then_pay_late")
    recovery.settle(action.id, by=world.senior, happened=False, note="Not there.")
    world.office.finish_late()

    action = world.run_when_due(action)

    assert (action.state, action.attention) == ("succeeded", "reversed")


def test_a_worker_that_freezes_after_marking_its_call_sends_nothing(world, monkeypatch):
    world.configure(window=None)
    action = world.approve(world.refund())
    mark_sent, clock = attempts.mark_sent, time.monotonic

    def mark_and_freeze(*arguments):
        assert mark_sent(*arguments) is None
        lose_the_lease(action)
        monkeypatch.setattr(time, "monotonic", lambda: clock() + 3600)

    monkeypatch.setattr(attempts, "mark_sent", mark_and_freeze)

    assert world.run(action).state == "failed"
    assert world.story(action)[-2:] == ["unknown", "failed"]
    assert world.office.executions == 0


@pytest.mark.parametrize("who_goes", ["agent", "approver"])
def test_someone_who_leaves_between_the_claim_and_the_call_stops_it(world, who_goes):
    action = world.approve(world.refund())
    leave = {
        "agent": lambda: revoke_agent("support-bot", by=None),
        "approver": lambda: update_person("analyst", active=False, by=None),
    }[who_goes]
    world.office.before("check", lambda: world.in_thread(leave))

    action = world.run(world.run(action))

    assert (action.state, world.office.executions) == (
        {"agent": "cancelled", "approver": "pending"}[who_goes],
        0,
    )


def test_a_blocked_resend_leaves_the_action_as_it_was_sent(world):
    world.office.fault("execute", "500_then_pay_late")
    action = world.paid_refund()
    world.configure('[[rules]]\nname = "Two"\napprovals = 2')
    update_person("analyst", active=False, by=None)
    assert world.run_when_due(action).state == "unknown"
    world.office.finish_late()

    action = world.run_when_due(action)

    assert (action.state, action.approvals_needed, world.office.executions) == ("succeeded", 1, 1)
    assert action.approvals.get().voided_at is None


def test_an_answer_outlasts_a_lost_database_connection(world, monkeypatch):
    action = world.approve(world.refund())
    record, failures = attempts.record_ending, [OperationalError()]

    def record_after_a_failure(*arguments):
        if failures:
            raise failures.pop()
        record(*arguments)

    monkeypatch.setattr(attempts, "record_ending", record_after_a_failure)

    assert world.run(action).state == "succeeded"


def test_an_action_that_crashes_the_worker_does_not_hold_up_the_rest(world, monkeypatch):
    bad, good = (world.approve(world.refund()) for _ in range(2))
    monkeypatch.setattr(
        leases,
        "enforce",
        lambda it, *rest, **more: enforce(it, *rest, **more) if it != bad else 1 / 0,
    )

    execution.work(bad.id, "office")

    assert [world.fresh(a).state for a in (bad, good)] == ["approved", "succeeded"]


def test_a_hint_from_the_provider_is_read_once_and_survives_an_outage(world):
    action = world.paid_refund()
    world.office.fault("lookup", "500")

    execution.look_soon(action.id)

    assert world.run(action).due_at is not None
    assert world.run_when_due(action).due_at is None


def test_what_the_provider_accepted_and_then_lost_can_be_settled(world, client):
    world.office.fault("execute", "pending")
    action = world.paid_refund()
    with pytest.raises(Conflict):
        recovery.settle(action.id, by=world.senior, happened=False, note="Too soon.")

    for answer, attention in (("absent", "unknown"), ("submitted", ""), ("absent", "unknown")):
        world.office.always_reply("lookup", {"status": answer})
        action = world.run_when_due(action)
        assert (action.state, action.attention) == ("submitted", attention)

    assert world.story(action).count("looked_up") == 4  # the senior looked too
    client.force_login(world.senior)
    assert "Record the outcome" in client.get(f"/actions/{action.id}/").text
    settled = recovery.settle(action.id, by=world.senior, happened=False, note="The bank says no.")
    assert settled.state == "failed"
