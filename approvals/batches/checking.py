"""Stage a batch's rows one after another, and then judge each with the batch's total.

One after another, because only the provider knows which ids name the same target.
"""

import logging
from datetime import timedelta

from django.db import OperationalError, transaction

from approvals.agents.batch_view import staged_by, tally, totals_of
from approvals.batches.trail import record_about
from approvals.lifecycle import locks
from approvals.lifecycle.asking.staging import Request, stage_request
from approvals.lifecycle.enforcement import RECHECKS_IN_A_TRANSACTION, enforce
from approvals.models import Action
from approvals.models.batches import Batch, BatchRow
from approvals.models.statements import ModelQuery, Query, change
from approvals.outbox.batch_notices import announce_checked
from approvals.policy.menu import Caller
from approvals.runtime.clock import database_now
from approvals.values.actors import WORKER
from approvals.values.errors import Busy, Refusal
from approvals.values.states import UNSENT

logger = logging.getLogger(__name__)

# After this long without an answer about one row, that row is refused and the next has its turn.
MAX_WAIT_FOR_A_ROW = timedelta(minutes=10)
_LEAST_REST, _MOST_REST = timedelta(seconds=1), timedelta(seconds=30)

Status = BatchRow.Status

_NEXT_ROW = ModelQuery(
    BatchRow, f"WHERE batch_id = $1 AND status = '{Status.WAITING}' ORDER BY number LIMIT 1"
)
_LOCKED_ROW = Query("SELECT status FROM approvals_batchrow WHERE id = $1 FOR UPDATE")


class Rest(Exception):
    """The next row cannot be checked just now."""

    def __init__(self, length: timedelta) -> None:
        self.length = length


def check_some(batch: Batch) -> None:
    """One short step towards `checked_at`. Any step may be repeated, by any worker."""
    if batch.totals is not None:
        if not _judge_some_with_total(batch):
            _declare_checked(batch)
    elif row := _NEXT_ROW(batch.id).first:
        _check(batch, row)
    else:
        unset = Batch.objects.filter(id=batch.id, totals__isnull=True)
        unset.update(totals=totals_of(staged_by(batch)))
        batch.refresh_from_db()


def caller_of(batch: Batch) -> Caller:
    return Caller(
        batch.agent,
        batch.key,
        customer=batch.scope or None,
        email=batch.personal.get("email", ""),
        person=batch.requested_by,
        thread=batch.personal.get("thread") or "",
        metadata=batch.personal.get("metadata") or {},
    )


def _check(batch: Batch, row: BatchRow) -> None:
    item = row.item or {}
    case = item.get("case") or batch.personal.get("case") or None
    request = Request(caller_of(batch), batch.tool, item["arguments"], case, batch=batch)
    try:
        action, created = stage_request(request, item["idempotency_key"])
    except Refusal as refusal:
        if isinstance(refusal, Busy):
            _wait_a_while(batch, refusal.code)
        _refuse(row, refusal.code, refusal.message, request.refusal_event)
    except OperationalError:
        raise
    except Exception:
        # One row that cannot be staged must not hold up the rest for good.
        logger.exception("Could not check row %s of %s", row.number, batch.id)
        _wait_a_while(batch, "internal_error")
        _refuse(row, "internal_error", "Secondkey could not check it. The worker's log says why.")
    else:
        is_its_own = created or _was_staged_for(row, action)
        status = Status.STAGED if is_its_own else Status.REPEATED
        _settle(row, status=status, action=action, item=None)
    if batch.held_since:
        change(batch, held_since=None, held_by="")


def _was_staged_for(row: BatchRow, action: Action) -> bool:
    """True if a worker was killed between staging it and noting that."""
    return action.batch_id == row.batch_id and not BatchRow.objects.filter(action=action).exists()


def _wait_a_while(batch: Batch, code: str) -> None:
    """Returns only once the row has waited long enough."""
    now = database_now()
    change(batch, held_since=batch.held_since or now, held_by=code)
    waited = now - (batch.held_since or now)
    if waited < MAX_WAIT_FOR_A_ROW:
        raise Rest(min(max(waited / 2, _LEAST_REST), _MOST_REST))


def _refuse(row: BatchRow, code: str, message: str, event: int | None = None) -> None:
    _settle(row, status=Status.REFUSED, code=code, message=message, refusal_event=event)


def _settle(row: BatchRow, **outcome: object) -> None:
    with transaction.atomic():
        # A stop may have refused it meanwhile. If it has an action all the same, that counts.
        found = _LOCKED_ROW(row.pk).first
        if found == (Status.WAITING,) or outcome["status"] == Status.STAGED:
            change(row, **{"code": "", "message": ""} | outcome)


def _judge_some_with_total(batch: Batch) -> bool:
    awaiting = batch.actions.filter(with_batch=True, batch_total=None, state__in=UNSENT)
    ids = awaiting.order_by("created_at").values_list("id", flat=True)
    if not (some := list(ids[:RECHECKS_IN_A_TRANSACTION])):
        return False
    with transaction.atomic():
        in_force = locks.begin_change()
        for action in locks.lock_actions(some):
            change(action, batch_total=(batch.totals or {}).get(action.currency, 0))
            enforce(action, in_force)
    return True


def _declare_checked(batch: Batch) -> None:
    statuses, _ = tally(batch)
    with transaction.atomic():
        in_force = locks.begin_change()
        if Batch.objects.filter(id=batch.id, checked_at=None).update(checked_at=in_force.now):
            counts = {name: statuses[name] for name in Status.values if name != Status.WAITING}
            record_about(batch, "batch.checked", WORKER, {**counts, "totals": batch.totals})
            announce_checked(batch, in_force.config, in_force.now)
    batch.refresh_from_db()
