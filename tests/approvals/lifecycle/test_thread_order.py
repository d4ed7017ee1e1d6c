"""A thread's writes are sent in the order that they were staged."""

import pytest

from approvals.agents.agent_view import view_of
from approvals.lifecycle import transitions
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.sending.followers import left_waiting, move_followers_on
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models import Action
from approvals.values.errors import Invalid
from tests.approvals.audit.integrity import integrity_problem
from tests.console.review.threads import refund_in, tag_in
from tests.harness.commands import eventually


def paid(world):
    return [refund["action_id"] for refund in world.office.refunds]


def sent(world, action, **options):
    return world.run(world.approve(action, **options))


def test_they_are_sent_in_order_however_they_were_approved(world):
    writes = first, second, third = [refund_in(world) for _ in range(3)]
    assert sent(world, third).waits_for_id == second.id
    assert sent(world, second).waits_for_id == first.id
    assert f"waits for {first.id}, an earlier write" in view_of(world.fresh(second)).next
    world.approve(first)

    for _ in writes:
        for action in reversed(writes):
            world.run(action)
        sweep()

    assert paid(world) == [action.id for action in writes]
    assert "turn_came_in_thread" in world.story(third)
    assert not left_waiting().exists()
    assert not integrity_problem()


def test_real_workers_keep_the_order(worker, world):
    writes = [refund_in(world) for _ in range(5)]
    for action in reversed(writes[1:]):
        world.approve(action)
    eventually(lambda: Action.objects.filter(waits_for__isnull=False).count() == 4)
    assert not paid(world)

    world.approve(writes[0])

    eventually(lambda: world.fresh(writes[-1]).done)
    assert paid(world) == [action.id for action in writes]


def test_a_rejection_lets_the_next_one_move_up(world, monkeypatch):
    woken = []
    monkeypatch.setattr(transitions, "wake", lambda *task, queue: woken.append(task))
    first, second, third = [refund_in(world) for _ in range(3)]
    sent(world, third)

    world.reject(second)
    move_followers_on(second.id)
    assert world.run(third).waits_for_id == first.id
    world.reject(first)
    move_followers_on(first.id)

    assert world.run(third).state == "succeeded"
    assert [id for task, id, *_ in woken if "followers" in task] == [second.id, first.id, third.id]


def test_another_thread_or_agent_holds_up_nothing(world):
    refund_in(world, thread="another")
    refund_in(world, caller=world.add_agent("other-bot")[2])
    world.refund()
    assert sent(world, refund_in(world)).state == "succeeded"


def test_a_write_that_needs_no_person_waits_only_for_what_is_approved(world):
    refund = refund_in(world)
    assert world.run(tag_in(world)).state == "succeeded"
    world.approve(refund)
    assert world.run(tag := tag_in(world)).waits_for_id == refund.id

    world.configure('[[rules]]\nname = "Two"\ntools = ["refund_payment"]\napprovals = 2')
    assert world.run(refund).state == "pending"
    sweep()
    assert world.run(tag).state == "succeeded"


def test_a_replacement_keeps_its_originals_place(world):
    first, second = refund_in(world), refund_in(world)
    sent(world, second)
    lower = amend(first.id, by=world.analyst, digest=first.digest, amount=100)
    sweep()
    assert world.run(second).waits_for_id == lower.id

    sent(world, lower, by=world.analyst2)
    sweep()
    world.run(second)
    assert paid(world) == [lower.id, second.id]


def test_an_unknown_outcome_holds_the_rest_without_their_counting_as_stalled(world):
    first, second = refund_in(world), refund_in(world)
    world.office.fault("execute", "500")
    assert sent(world, first).state == "unknown"
    sent(world, second)
    world.pass_time(hours=1)
    sweep()

    held = world.run_when_due(second)
    assert (held.state, held.attention, held.waits_for_id) == ("approved", "", first.id)


def test_one_that_the_provider_accepted_holds_only_what_was_staged_after_it_by_name(world):
    done = sent(world, refund_in(world))
    first = refund_in(world)
    plain, also_after = refund_in(world), refund_in(world, after=done.id)
    follower = refund_in(world, after=first.id)
    world.reject(plain)
    for action in (also_after, follower):
        assert sent(world, action).waits_for_id == first.id

    world.office.always_reply("execute", {"status": "submitted", "reference": "re_1"})
    assert sent(world, first).state == "submitted"

    assert list(left_waiting()) == [also_after]
    sweep()
    assert world.run(also_after).first_sent_at
    assert world.run(follower).waits_for_id == first.id


@pytest.mark.parametrize("is_woken", [True, False])
def test_a_failure_brings_the_later_ones_back_to_people(world, is_woken):
    first, approved, pending = [refund_in(world) for _ in range(3)]
    world.approve(approved)
    world.office.always_reply("execute", {"status": "failed", "message": "Declined."})
    assert sent(world, first).state == "failed"

    if is_woken:
        move_followers_on(first.id)
        assert world.fresh(pending).warnings
    back = world.fresh(approved) if is_woken else world.run(approved)

    assert (back.state, back.attempt_count) == ("pending", 0)
    assert [(it["code"], it["action_id"]) for it in back.warnings] == [
        ("earlier_write_failed", first.id)
    ]
    with pytest.raises(Invalid, match="It has a warning"):
        world.approve(back)
    assert sent(world, back, reason="It stands by itself.").first_sent_at
    assert not integrity_problem()


def test_what_the_agent_stages_knowing_of_a_failure_has_no_warning(world):
    world.office.always_reply("execute", {"status": "failed", "message": "Declined."})
    sent(world, refund_in(world))
    assert sent(world, refund_in(world)).first_sent_at
