"""When an action ends, those that were staged `after` it go on, or are cancelled."""

from django.db import transaction
from django.db.models import QuerySet

from approvals.audit.record import record
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import enforce
from approvals.lifecycle.predecessors import predecessor_of
from approvals.models import Action
from approvals.models.statements import change
from approvals.runtime.wake import wake
from approvals.values.actors import SCHEDULER
from approvals.values.states import DONE, UNSENT, State


def left_waiting() -> QuerySet[Action]:
    return Action.objects.filter(state__in=UNSENT, waits_for__state__in=DONE)


def move_followers_on(action_id: str) -> None:
    followers = left_waiting().filter(waits_for=action_id).order_by("created_at")
    for id in list(followers.values_list("id", flat=True)):
        move_on(id)


def move_on(action_id: str) -> None:
    """Only schedules. Whether it may run is the verdict's to say, then as now."""
    with transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        enforce(action, in_force)
        predecessor = predecessor_of(action)
        if action.state not in UNSENT or not action.waits_for_id or not predecessor:
            return
        if predecessor.state != State.SUCCEEDED:
            change(action, waits_for=predecessor, updated_at=in_force.now)
            return
        change(action, waits_for=None, updated_at=in_force.now)
        record("action.turn_came", actor=SCHEDULER, action=action, detail={"after": predecessor.id})
        if action.state == State.APPROVED and action.run_after:
            # It counts as stalled from now, not from its approval. The end of a pause adds its own.
            start = max(action.run_after, action.paused_at or in_force.now)
            change(action, run_after=start, due_at=start)
            wake("secondkey.run", action.id, action.connector, queue="actions")
