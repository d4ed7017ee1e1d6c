from datetime import timedelta

import pytest

from approvals.controls.pauses import in_flight, pause, resume
from approvals.lifecycle.sending.sweeper import sweep
from approvals.values.errors import Conflict, Invalid


def start(world, scope="all", name=""):
    return pause(scope, name, by=world.senior.actor, reason="Looking into it.")


def end(world, started):
    resume(started.pk, by=world.senior.actor)


@pytest.mark.parametrize(
    ("scope", "name", "running"),
    [
        ("all", "", []),
        ("agent", " Support-Bot", ["other"]),
        ("tool", "refund_payment", ["tag"]),
    ],
)
def test_a_pause_stops_what_it_covers_until_it_ends(world, scope, name, running):
    *_, other = world.add_agent("other-bot")
    actions = {"refund": world.approve(world.refund())}
    started = start(world, scope, name)
    actions["other"] = world.approve(world.refund(caller=other))
    actions["tag"] = world.stage("tag_transaction", transaction_id=world.payment(), tag="a")

    assert [n for n, a in actions.items() if world.run(a).state == "succeeded"] == running
    end(world, started)
    assert {world.run(a).state for a in actions.values()} == {"succeeded"}


def test_a_pause_between_the_claim_and_the_call_stops_the_call(world):
    action = world.approve(world.refund())
    world.office.before("check", lambda: world.in_thread(start, world))

    assert world.run(action).state == "approved"
    assert world.office.executions == 0


def test_look_ups_go_on_during_a_pause_and_resends_do_not(world):
    world.office.fault("execute", "pay_then_drop")
    world.office.fault("execute", "500")
    landed, lost = world.paid_refund(), world.paid_refund()

    assert list(in_flight(start(world))) == [landed, lost]
    assert [world.run_when_due(a).state for a in (landed, lost)] == ["succeeded", "unknown"]
    assert world.office.executions == 2


def test_deadlines_and_cancel_windows_stretch_by_overlapping_pauses_once(world):
    world.configure('[[rules]]\nname = "Slow"\nhold = "1h"\nexpires_after = "2h"')
    waiting, held, late = world.refund(), world.approve(world.refund()), world.refund()
    world.pass_time(minutes=30)
    first = start(world)
    world.pass_time(hours=5)
    second = start(world, "tool", "refund_payment")
    end(world, first)
    world.approve(late)
    world.pass_time(hours=5)
    sweep()

    end(world, second)

    second.refresh_from_db()
    moments = [world.fresh(waiting).expires_at, *(world.fresh(a).due_at for a in (held, late))]
    minutes_left = [round((at - second.ended_at) / timedelta(minutes=1)) for at in moments]
    assert minutes_left == [90, 30, 60]
    assert world.approve(waiting).state == "approved"


def test_a_pause_needs_a_reason_and_something_to_pause(world):
    with pytest.raises(Invalid, match="Say why"):
        pause("all", by=world.senior.actor, reason=" ")
    with pytest.raises(Invalid, match="no agent named"):
        start(world, "agent", "nobody")
    started = start(world)
    assert start(world) == started
    end(world, started)
    with pytest.raises(Conflict):
        end(world, started)
