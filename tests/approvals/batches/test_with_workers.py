"""Batches in the hands of real workers."""

import threading
from collections import Counter

import pytest
from django.db import transaction
from django.db.models.functions import Now

from approvals.batches import deciding
from approvals.batches.sending import MAX_ROWS_AT_ONCE
from approvals.models import Action, Approval, Event
from approvals.models.batches import Batch
from tests.approvals.audit.integrity import integrity_problem
from tests.approvals.batches.sending import actions_of, form_of, refund_item, sent, states_of
from tests.harness.commands import PATIENCE, eventually

ROWS, ROWS_BEFORE_A_KILL = 10, 3


def reaches(batch, moment):
    eventually(Batch.objects.filter(id=batch.id).exclude(**{moment: None}).exists, PATIENCE)


def kill_during(world, step, worker):
    """The provider still carries out the call in which its caller dies."""
    killed = threading.Event()
    for _ in range(ROWS_BEFORE_A_KILL):
        world.office.before(step, lambda: None)
    world.office.before(step, lambda: (worker.stop(), killed.set()))
    return killed


def restart(worker):
    # As if the dead worker's turn had run out.
    Batch.objects.update(due_at=Now())
    worker.start()


@pytest.mark.timeout(600)
def test_a_kill_while_checking_deciding_or_sending_loses_and_doubles_nothing(world, worker):
    world.configure(timeout="3s")
    items = [refund_item(world, amount=100 + number) for number in range(ROWS)]

    killed = kill_during(world, "check", worker)
    batch = sent(world, items)
    assert killed.wait(PATIENCE)
    assert Action.objects.count() == ROWS_BEFORE_A_KILL
    restart(worker)
    reaches(batch, "checked_at")
    assert states_of(batch) == ["pending"] * ROWS

    # The worker waits for the lock on the fourth row, and dies there. The first three are held
    # at the provider's look-up meanwhile, so that nothing is sent before the third kill.
    form, fourth = form_of(batch), actions_of(batch)[ROWS_BEFORE_A_KILL]
    is_dead = threading.Event()
    for _ in range(MAX_ROWS_AT_ONCE):
        world.office.before("lookup", lambda: is_dead.wait(PATIENCE))
    with transaction.atomic():
        Action.objects.select_for_update().get(id=fourth.id)
        world.in_thread(deciding.approve, batch.id, by=world.analyst, **form)
        eventually(lambda: Approval.objects.count() == ROWS_BEFORE_A_KILL, PATIENCE)
        worker.stop()
    is_dead.set()
    assert not batch.decisions.get().finished_at

    killed = kill_during(world, "execute", worker)
    restart(worker)
    assert killed.wait(PATIENCE)
    eventually(lambda: len(world.office.refunds) > ROWS_BEFORE_A_KILL)
    assert len(world.office.refunds) > states_of(batch).count("succeeded")
    # From here on, a second call would be a second refund.
    world.office.forget_keys()
    restart(worker)
    reaches(batch, "finished_at")

    assert states_of(batch) == ["succeeded"] * ROWS
    paid = sorted((refund["payment"], refund["amount"]) for refund in world.office.refunds)
    assert paid == [(item.arguments["transaction_id"], item.arguments["amount"]) for item in items]
    events = Counter(Event.objects.values_list("type", flat=True))
    assert {events[f"action.{name}"] for name in ("staged", "approval_given", "succeeded")} == {
        ROWS
    }
    assert {events[f"batch.{name}"] for name in ("checked", "decision_applied", "finished")} == {1}
    assert batch.decisions.get().skipped == 0
    assert not integrity_problem()


def test_batches_that_hang_at_the_provider_hold_up_no_everyday_action(world, worker):
    world.configure(timeout="60s")
    batches = [sent(world, [refund_item(world) for _ in range(3)]) for _ in range(3)]
    go_on = threading.Event()
    for _ in range(MAX_ROWS_AT_ONCE):
        world.office.before("execute", lambda: go_on.wait(PATIENCE))
    try:
        for batch in batches:
            reaches(batch, "checked_at")
            deciding.approve(batch.id, by=world.analyst, **form_of(batch))
        eventually(lambda: Approval.objects.count() == 9, PATIENCE)
        eventually(lambda: world.office.executions >= MAX_ROWS_AT_ONCE, PATIENCE)

        everyday = [world.approve(world.refund()).id for _ in range(3)]
        eventually(lambda: Action.objects.filter(id__in=everyday, state="succeeded").count() == 3)
        # They overtook seven rows that were approved before them.
        assert world.office.executions == MAX_ROWS_AT_ONCE + 3
    finally:
        go_on.set()
    for batch in batches:
        reaches(batch, "finished_at")
    assert len(world.office.refunds) == 12
