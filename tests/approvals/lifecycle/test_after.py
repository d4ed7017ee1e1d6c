"""An action staged `after` another is sent only once that has succeeded."""

from itertools import count

import pytest

from approvals.agents.agent_view import view_of
from approvals.controls import pauses
from approvals.lifecycle import transitions
from approvals.lifecycle.asking import requests
from approvals.lifecycle.asking.staging import stage
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.sending.followers import left_waiting, move_followers_on
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models import Action
from approvals.values.actors import SHELL
from approvals.values.errors import Invalid
from approvals.values.ties import Ties
from tests.approvals.audit.integrity import integrity_problem
from tests.harness.commands import eventually

_keys = count()


@pytest.fixture
def after(world):
    def staged(first, *, tag_on=None, key=None, caller=None):
        arguments = {"amount": 500, "currency": "USD", "reason": "requested_by_customer"}
        return stage(
            caller or world.caller,
            idempotency_key=key or f"after-{next(_keys)}",
            tool="tag_transaction" if tag_on else "refund_payment",
            arguments={"transaction_id": tag_on or world.payment()}
            | ({"tag": "refunded"} if tag_on else arguments),
            case="Why.",
            ties=Ties(after=getattr(first, "id", first)),
        )[0]

    return staged


def lower(world, action):
    return amend(action.id, by=world.analyst, digest=action.digest, amount=100)


def test_a_chain_is_sent_in_order_however_it_was_approved(world, after):
    first = world.refund()
    chain = [first, second := after(first), after(second)]
    for action in reversed(chain[1:]):
        assert world.run(world.approve(action)).state == "approved"
    assert f"once {first.id} has succeeded" in view_of(world.fresh(second)).next
    world.approve(first)

    for _ in chain:
        for action in reversed(chain):
            world.run(action)
        sweep()

    assert [refund["action_id"] for refund in world.office.refunds] == [a.id for a in chain]
    assert "turn_came" in world.story(second)
    assert not left_waiting().exists()
    assert not integrity_problem()


def test_real_workers_send_a_chain_that_was_approved_before_they_started(worker, world, after):
    worker.stop()
    first = world.refund()
    chain = [first, second := after(first), last := after(second)]
    for action in reversed(chain):
        world.approve(action)

    worker.start()

    eventually(lambda: world.fresh(last).done)
    assert [refund["action_id"] for refund in world.office.refunds] == [a.id for a in chain]
    assert "unregistered task" not in worker.output


def test_the_verdict_holds_it_back_even_if_it_is_made_due(world, after):
    follower = world.approve(after(world.refund()))
    Action.objects.filter(id=follower.id).update(waits_for=None, due_at=follower.created_at)

    held = world.run(follower)

    assert (held.state, held.due_at, held.waits_for_id) == ("approved", None, follower.after_id)
    assert not world.office.refunds


def test_the_end_of_the_first_wakes_its_followers_without_the_sweeper(world, after, monkeypatch):
    woken = []
    monkeypatch.setattr(transitions, "wake", lambda *task, queue: woken.append(task))
    first = world.refund()
    follower = world.approve(after(first))
    world.paid_refund()
    world.run(world.approve(first))

    assert [id for task, id, *_ in woken if "followers" in task] == [first.id]
    move_followers_on(first.id)
    assert world.run(follower).state == "succeeded"


@pytest.mark.parametrize("end", ["rejected", "cancelled", "failed"])
def test_any_other_end_cancels_the_whole_chain(world, after, end):
    first = world.refund()
    approved = world.approve(after(first))
    pending = after(approved)
    if end == "failed":
        world.office.always_reply("execute", {"status": "failed", "message": "Declined."})
        world.run(world.approve(first))
    else:
        world.reject(first) if end == "rejected" else requests.cancel(world.caller, first.id)

    sweep()
    sweep()

    for action in map(world.fresh, (approved, pending, after(first))):
        assert (action.state, action.error["code"]) == ("cancelled", "predecessor_did_not_succeed")
    assert end in world.fresh(approved).error["message"]
    assert not integrity_problem()


def test_it_follows_a_replacement_and_its_own_replacement_waits_too(world, after):
    first = world.refund()
    follower = after(first)
    first, follower = lower(world, first), lower(world, follower)
    sweep()

    assert world.run(world.approve(follower, world.analyst2)).waits_for_id == first.id
    assert world.run(world.approve(first, world.analyst2)).is_followed
    sweep()
    assert world.run(follower).state == "succeeded"
    assert not integrity_problem()


def test_a_success_that_the_provider_takes_back_cancels_what_is_still_unsent(world, after):
    first = world.paid_refund()
    follower = world.approve(after(first))
    Action.objects.filter(id=first.id).update(state="failed")

    assert world.run(follower).state == "cancelled"


def test_a_waiting_follower_is_not_stalled_and_holds_up_no_other_write(world, after):
    first, payment = world.refund(), world.payment()
    follower = after(first, tag_on=payment)
    world.pass_time(hours=1)
    pauses.resume(pauses.pause("all", by=SHELL, reason="A drill.").id, by=SHELL)
    sweep()

    other = world.run(world.stage("tag_transaction", transaction_id=payment, tag="vip"))
    assert (other.state, world.run(follower).state) == ("succeeded", "approved")
    world.run(world.approve(first))
    sweep()
    assert world.fresh(follower).attention == ""
    assert world.run(follower).state == "succeeded"


def test_another_agents_action_reads_like_none_at_all(world, after):
    *_, stranger = world.add_agent("stranger")
    messages = set()
    for id in (world.refund().id, "act_none", "a\x00"):
        with pytest.raises(Invalid) as refusal:
            after(id, caller=stranger)
        messages.add(refusal.value.message)

    assert messages == {"after: you have no such action: give the id of one that you staged."}


def test_a_key_cannot_be_repeated_with_another_predecessor(world, after):
    first, payment = world.refund(), world.payment()
    follower = after(first, tag_on=payment, key="k")

    assert after(lower(world, first), tag_on=payment, key="k") == follower
    for other in (world.refund(), None):
        with pytest.raises(Invalid, match="another `after`"):
            after(other, tag_on=payment, key="k")
