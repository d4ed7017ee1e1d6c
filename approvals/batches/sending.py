"""Hand a batch's approved rows to the workers one by one, in a lane of their own.

Rows in line are not due, so an everyday action never waits behind them.
"""

import threading
import time

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from approvals.lifecycle.sending.execution import run_or_put_off
from approvals.models import Action
from approvals.models.batches import Batch
from approvals.models.statements import Given, Prebuilt, change
from approvals.runtime.clock import database_now
from approvals.runtime.wake import wake
from approvals.values.states import State

# In one worker, for all batches together.
MAX_ROWS_AT_ONCE = 2
# With this many being retried or in doubt, the provider is in trouble and the rest stay in line.
MAX_ROWS_IN_TROUBLE = 8
TURN_SECONDS = 2

_lane = threading.Semaphore(MAX_ROWS_AT_ONCE)

# One that waits behind an earlier write may be waiting for a row that is still in line.
_TROUBLED = Q(state=State.UNKNOWN) | (
    Q(state=State.APPROVED, due_at__isnull=False, error__isnull=False)
    & ~Q(error__code="behind_another")
)
_FIRST_IN_LINE = Prebuilt(
    lambda: (
        in_line(Given("batch"))
        .select_for_update(skip_locked=True, no_key=True)
        .only("id")
        .order_by("created_at")[:1]
    )
)
_IS_TROUBLED = Prebuilt(lambda: Action.objects.filter(_TROUBLED, id=Given("id")).values_list("id"))


def in_line(batch: str | Given | OuterRef) -> QuerySet[Action]:
    """Those that may go now."""
    return Action.objects.filter(
        batch=batch,
        in_line=True,
        state=State.APPROVED,
        batch_total__isnull=False,
        paused_at=None,
        run_after__lte=Now(),
    )


def is_held_back(batch_id: str) -> bool:
    troubled = Action.objects.filter(_TROUBLED, batch=batch_id)
    return troubled[:MAX_ROWS_IN_TROUBLE].count() == MAX_ROWS_IN_TROUBLE


def wake_senders(batches: QuerySet[Batch]) -> None:
    """In no fixed order, so that a long batch does not keep a short one waiting."""
    ready = batches.filter(checked_at__isnull=False, stopped_at=None).order_by("?")
    ids = [id for id in ready.values_list("id", flat=True) if not is_held_back(id)]
    for batch_id in (ids * MAX_ROWS_AT_ONCE)[:MAX_ROWS_AT_ONCE]:
        wake("secondkey.send_batch", batch_id, queue="actions")


def send(batch_id: str) -> None:
    """One turn. A row that does not go through is from then on retried like any action."""
    if not _lane.acquire(blocking=False):
        return
    ends = time.monotonic() + TURN_SECONDS
    try:
        may_go_on = not is_held_back(batch_id)
        while may_go_on and time.monotonic() < ends and (action_id := _release_one(batch_id)):
            run_or_put_off(action_id)
            may_go_on = not (_IS_TROUBLED(id=action_id) and is_held_back(batch_id))
    finally:
        _lane.release()
    if time.monotonic() >= ends:
        wake_senders(Batch.objects.filter(Exists(in_line(OuterRef("pk"))), finished_at=None))


def _release_one(batch_id: str) -> str | None:
    with transaction.atomic():
        if action := _FIRST_IN_LINE.first(batch=batch_id):
            # It counts as stalled from now, not from its approval.
            change(action, in_line=False, run_after=(now := database_now()), due_at=now)
            return action.id
    return None
