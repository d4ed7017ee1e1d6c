"""A thread's writes are sent in the order that they were staged. This finds who is ahead."""

from dataclasses import dataclass
from typing import Any

from django.db.models import F, Func, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.lookups import Exact

from approvals.models import Action
from approvals.policy.duplicates import request_of
from approvals.policy.warnings import Warning
from approvals.values.states import UNSENT, WAITING, State

EARLIER_FAILED = "earlier_write_failed"
# A submitted write has reached its provider, and may take days to finish.
_NOT_YET_THERE = (State.APPROVED, State.EXECUTING, State.UNKNOWN)
# What was found already done leaves nothing missing.
_FAILED = Q(state=State.FAILED) & ~Q(error__contains={"code": "already_done"})


@dataclass(frozen=True)
class Ahead:
    """What bears on a write, of those that its thread staged before it."""

    # The nearest that has to go first.
    blocker: Action | None = None
    # The last that failed while this one was already waiting.
    failed: Action | None = None

    @property
    def warnings(self) -> list[Warning]:
        if not self.failed:
            return []
        message = "An earlier write of its thread had no effect. Is this one right without it?"
        return [{"code": EARLIER_FAILED, "message": message, "action_id": self.failed.id}]


NOBODY_AHEAD = Ahead()
# An undo is a person's and must not wait for the agent's writes. A batch has an order of its own.
IN_THREAD_ORDER = ~Q(thread="") & Q(undo_of=None, batch=None)


def is_in_thread_order(action: Action) -> bool:
    return bool(action.thread) and not action.undo_of_id and not action.batch_id


def writes_beside(action: Action) -> QuerySet[Action]:
    """Its thread's, itself included, first staged first. A replacement has its original's place."""
    original = Action.objects.filter(id=_request_of(OuterRef("id")))
    return (
        Action.objects.filter(
            IN_THREAD_ORDER,
            thread=action.thread,
            agent=action.agent_id,
            scope=action.scope,
            requested_by=action.requested_by_id,
        )
        .exclude(state=State.SUPERSEDED)
        .annotate(place=Subquery(original.values("created_at")))
        .order_by("place", "id")
    )


def ahead_of(action: Action) -> Ahead:
    """A draft has no place yet, and what may have gone out has had its turn."""
    if action._state.adding or action.first_sent_at or not is_in_thread_order(action):
        return NOBODY_AHEAD
    first = Action.objects.get(id=request_of(action.id)) if action.amends_id else action
    bearing = Q(state__in=_NOT_YET_THERE)
    # A write that needs no person is not made to wait for one.
    if action.approvals_needed:
        bearing |= Q(state__in=WAITING) | (_FAILED & Q(finished_at__gt=first.created_at))
    earlier: QuerySet[Any] = writes_beside(action).filter(bearing, Q(place__lt=first.created_at))
    # The nearest of each state, however long the thread is.
    nearest = earlier.order_by("state", F("place").desc()).distinct("state").only("state")
    found = sorted(nearest, key=lambda write: write.place, reverse=True)
    return Ahead(
        blocker=next((write for write in found if write.state != State.FAILED), None),
        failed=next((write for write in found if write.state == State.FAILED), None),
    )


def waits_in_thread(action: Action) -> bool:
    """Whether `waits_for` is there for its thread's order, and not for its `after`."""
    if not action.waits_for_id:
        return False
    return request_of(action.waits_for_id) != request_of(action.after_id or "")


def no_longer_blocked() -> Q:
    """Of those that wait in a thread: what they wait for is still open, but out of their way."""
    for_its_thread = Q(after=None) | ~Q(Exact(_request_of(F("after")), _request_of(F("waits_for"))))
    is_back_with_people = Q(approvals_needed=0, waits_for__state__in=WAITING)
    return for_its_thread & (Q(waits_for__state=State.SUBMITTED) | is_back_with_people)


def unsent_behind(action: Action) -> QuerySet[Action]:
    """Those that people decide on and that were staged after it, the nearest first."""
    if not is_in_thread_order(action):
        return Action.objects.none()
    staged_at = Action.objects.get(id=request_of(action.id)).created_at
    return writes_beside(action).filter(
        Q(place__gt=staged_at), state__in=UNSENT, approvals_needed__gt=0
    )


def _request_of(id: F) -> Func:
    """`request_of`, in SQL."""
    return Func(id, Value("-"), Value(1), function="split_part", output_field=TextField())
