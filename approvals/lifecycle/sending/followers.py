"""When an action has had its turn, those behind it, by `after` or in its thread, move on."""

from django.db import transaction
from django.db.models import Q, QuerySet

from approvals.audit.record import record
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import enforce, recheck_all
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.predecessors import predecessor_of
from approvals.models import Action
from approvals.models.statements import change
from approvals.policy.thread_order import (
    ahead_of,
    no_longer_blocked,
    unsent_behind,
    waits_in_thread,
)
from approvals.runtime.wake import wake
from approvals.values.actors import SCHEDULER
from approvals.values.states import DONE, UNSENT, State

# The rest hear of a failure when they are decided, or about to be sent.
MAX_TOLD_OF_A_FAILURE = 25


def left_waiting() -> QuerySet[Action]:
    waiting = Action.objects.filter(state__in=UNSENT, waits_for__isnull=False)
    return waiting.filter(Q(waits_for__state__in=DONE) | no_longer_blocked())


def move_followers_on(action_id: str) -> None:
    followers = left_waiting().filter(waits_for=action_id).order_by("created_at")
    for id in list(followers.values_list("id", flat=True)):
        move_on(id)
    if failed := Action.objects.filter(id=action_id, state=State.FAILED).first():
        behind = unsent_behind(failed).values_list("id", flat=True)[:MAX_TOLD_OF_A_FAILURE]
        recheck_all(Action.objects.filter(id__in=list(behind)))


def move_on(action_id: str) -> None:
    """Only schedules. Whether it may run is the verdict's to say, then as now."""
    with transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        enforce(action, in_force)
        if action.state not in UNSENT or not action.waits_for_id:
            return
        if waits_in_thread(action):
            awaited = ahead_of(action).blocker
            event, detail = "action.turn_came_in_thread", {"earlier": action.waits_for_id}
        else:
            predecessor = predecessor_of(action)
            assert predecessor is not None
            awaited = None if predecessor.state == State.SUCCEEDED else predecessor
            event, detail = "action.turn_came", {"after": predecessor.id}
        change(action, waits_for=awaited, updated_at=in_force.now)
        if not awaited:
            record(event, actor=SCHEDULER, action=action, detail=detail)
            _make_due(action, in_force)


def _make_due(action: Action, in_force: InForce) -> None:
    if action.state == State.APPROVED and action.run_after:
        # It counts as stalled from now, not from its approval. The end of a pause adds its own.
        start = max(action.run_after, action.paused_at or in_force.now)
        change(action, run_after=start, due_at=start)
        wake("secondkey.run", action.id, action.connector, queue="actions")
