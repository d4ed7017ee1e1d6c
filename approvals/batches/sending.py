"""Hand a batch's approved rows to the workers one by one, in a lane of their own.

Rows in line are not due, so an everyday action never waits behind them.
"""

import threading
import time

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from approvals.lifecycle.sending.execution import run_or_put_off
from approvals.models import Action
from approvals.models.batches import Batch
from approvals.models.statements import Query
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
# The first of `in_line`. It counts as stalled from now, not from its approval.
_RELEASE_FIRST = Query("""
    UPDATE approvals_action
    SET in_line = false, run_after = statement_timestamp(), due_at = statement_timestamp()
    WHERE id = (
        SELECT id FROM approvals_action
        WHERE batch_id = $1 AND in_line AND state = 'approved' AND batch_total IS NOT NULL
            AND paused_at IS NULL AND run_after <= statement_timestamp()
        ORDER BY created_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
    )
    RETURNING id
""")
_HAS_ENDED = Query("SELECT id FROM approvals_action WHERE id = $1 AND finished_at IS NOT NULL")


def in_line(batch: str | OuterRef) -> QuerySet[Action]:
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
            may_go_on = bool(_HAS_ENDED(action_id).rows) or not is_held_back(batch_id)
    finally:
        _lane.release()
    if time.monotonic() >= ends:
        wake_senders(Batch.objects.filter(Exists(in_line(OuterRef("pk"))), finished_at=None))


def _release_one(batch_id: str) -> str | None:
    released = _RELEASE_FIRST(batch_id).first
    return released[0] if released else None
