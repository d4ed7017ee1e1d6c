"""Workers' turns at batches. The database says what is to be done, and Redis only nudges."""

import threading
import time
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from approvals.agents.batch_view import tally
from approvals.batches import applying, checking
from approvals.batches.sending import in_line, wake_senders
from approvals.batches.trail import record_about
from approvals.lifecycle import locks
from approvals.models import Action
from approvals.models.batches import Batch, BatchDecision
from approvals.outbox.batch_notices import announce_finished
from approvals.runtime.wake import is_backed_up, wake
from approvals.values.actors import SCHEDULER
from approvals.values.states import OPEN, UNSENT

# Half of a background worker's threads, so that messages and exports always find one.
MAX_BATCHES_AT_ONCE = 2
# Then another batch has its turn, or the worker can shut down.
TURN_SECONDS = 2
# It only keeps two workers from doing the same work. If it lapses too soon, no harm is done.
LEASE = timedelta(seconds=15)

_places = threading.Semaphore(MAX_BATCHES_AT_ONCE)


def wake_batches() -> None:
    """The scheduler's step. With no batch open, it is one query."""
    unfinished = Batch.objects.filter(finished_at=None)
    if not unfinished.exists():
        return
    for batch in unfinished.exclude(_has_work()).filter(~Exists(_rows(state__in=OPEN))):
        _finish(batch)
    if not is_backed_up("background"):
        _wake_longest_waiting(MAX_BATCHES_AT_ONCE)
    if not is_backed_up("actions"):
        wake_senders(unfinished.filter(Exists(in_line(OuterRef("pk")))))


def tend(batch_id: str) -> None:
    """One turn: check rows, apply a decision, or cancel what a stop has left."""
    if not _places.acquire(blocking=False):
        return
    try:
        if not due_batches().filter(id=batch_id).update(due_at=Now() + LEASE):
            return
        rest = _work(Batch.objects.select_related("agent", "key", "requested_by").get(id=batch_id))
        Batch.objects.filter(id=batch_id).update(due_at=Now() + rest)
    finally:
        _places.release()
    _wake_longest_waiting(1)


def _work(batch: Batch) -> timedelta:
    """Gives how long to leave the batch alone."""
    ends = time.monotonic() + TURN_SECONDS
    decisions = list(batch.decisions.filter(finished_at=None).select_related("person"))
    while time.monotonic() < ends:
        if batch.stopped_at and applying.cancel_some(batch):
            continue
        if not batch.checked_at:
            try:
                checking.check_some(batch)
            except checking.Rest as rest:
                return rest.length
        elif decision := next((each for each in decisions if not each.finished_at), None):
            applying.apply_some(batch, decision)
        else:
            break
    return timedelta()


def _rows(**matching: object) -> QuerySet[Action]:
    return Action.objects.filter(batch=OuterRef("pk"), **matching)


def _has_work() -> Q:
    underway = BatchDecision.objects.filter(batch=OuterRef("pk"), finished_at=None)
    to_cancel = Q(Exists(_rows(state__in=UNSENT, first_sent_at=None)), stopped_at__isnull=False)
    return Q(checked_at=None) | Q(Exists(underway)) | to_cancel


def due_batches() -> QuerySet[Batch]:
    return Batch.objects.filter(_has_work(), finished_at=None, due_at__lte=Now())


def _wake_longest_waiting(most: int) -> None:
    for batch_id in due_batches().order_by("due_at").values_list("id", flat=True)[:most]:
        wake("secondkey.tend_batch", batch_id, queue="background")


def _finish(batch: Batch) -> None:
    statuses, states = tally(batch)
    with transaction.atomic():
        in_force = locks.begin_change()
        if Batch.objects.filter(id=batch.id, finished_at=None).update(finished_at=in_force.now):
            counts = {**states, "refused": statuses["refused"]}
            record_about(batch, "batch.finished", SCHEDULER, {"counts": counts})
            announce_finished(batch, in_force.config, in_force.now)
