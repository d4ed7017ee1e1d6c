"""Large exports: written by a background worker, and kept in PostgreSQL for a week."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from tempfile import TemporaryFile
from typing import IO
from uuid import UUID

from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from approvals.audit.exports.writing import ExportRequest, record_export, write_export
from approvals.audit.record import record
from approvals.models import Event, User
from approvals.models.audit import Export, ExportChunk
from approvals.runtime.wake import wake
from approvals.values.errors import Conflict, Refusal

logger = logging.getLogger(__name__)

# Up to this many rows are written while the browser waits.
AT_ONCE = 5000
KEPT_FOR = timedelta(days=7)
LOST_AFTER = timedelta(minutes=2)
MAX_ATTEMPTS = 3
MAX_WAITING_EXPORTS = 5
CHUNK_BYTES = 2**20
REPORT_SECONDS = 1.0

State = Export.State
_RUNNING_LOCK = int.from_bytes(b"sk2:expo")
_STORING_LOCK = int.from_bytes(b"sk2:stor")


def is_small(request: ExportRequest) -> bool:
    return request.rows()[: AT_ONCE + 1].count() <= AT_ONCE


def queue_export(request: ExportRequest, *, by: User) -> Export:
    with transaction.atomic():
        waiting = Export.objects.filter(requested_by=by, state__in=[State.QUEUED, State.RUNNING])
        if waiting.count() >= MAX_WAITING_EXPORTS:
            raise Conflict(
                "too_many_exports",
                f"You have {MAX_WAITING_EXPORTS} exports in progress. Ask again when one is ready.",
            )
        export = Export.objects.create(requested_by=by, request=request.model_dump(mode="json"))
        record_export(request, by=by.actor, export=str(export.id))
        wake("secondkey.run_export", queue="background")
    return export


def run_next_export() -> None:
    export = _claim()
    if not export:
        return
    request = ExportRequest.model_validate(export.request)
    mine = Export.objects.filter(id=export.id, attempt=export.attempt, state=State.RUNNING)
    try:
        with TemporaryFile() as file, _reporting(mine) as progress:
            erasures = _erasures()
            mine.update(rows_total=request.rows().count())
            rows = write_export(file, request, progress.advance)
            _store(export, mine, file, rows, erasures)
    except Refusal as refusal:
        mine.update(state=State.FAILED, message=refusal.message, updated_at=Now())
    except OSError as error:
        message = f"The worker could not write the file: {error.strerror}."
        mine.update(state=State.FAILED, message=message, updated_at=Now())
    wake("secondkey.run_export", queue="background")


def download(export: Export, *, by: User) -> Iterator[bytes]:
    if export.state != State.READY:
        raise Conflict("not_ready", export.message or "This export is not ready yet.")
    detail = ExportRequest.model_validate(export.request).as_detail()
    record("audit.export_downloaded", actor=by.actor, detail={**detail, "export": str(export.id)})
    return _chunks(export.id, export.chunks.count())


def tend_exports() -> None:
    """Start again what a dead worker left, and remove what is old."""
    lost = Export.objects.filter(state=State.RUNNING, updated_at__lt=Now() - LOST_AFTER)
    lost.filter(attempt__gte=MAX_ATTEMPTS).update(
        state=State.FAILED, message=f"The worker stopped {MAX_ATTEMPTS} times. See its log."
    )
    lost.update(state=State.QUEUED, rows_done=0)
    _remove(
        Q(updated_at__lt=Now() - KEPT_FOR), f"Removed after {KEPT_FOR.days} days. Export it again."
    )
    if Export.objects.filter(state=State.QUEUED).exists():
        wake("secondkey.run_export", queue="background")


def remove_for_erasure() -> int:
    """Any stored file may hold the customer's details. Call it in the erasure's transaction."""
    _lock(_STORING_LOCK)
    return _remove(Q(), "Removed, because a customer's details were erased. Export it again.")


def _claim() -> Export | None:
    """One export runs at a time, so that webhooks and checks always find a free worker."""
    with transaction.atomic():
        _lock(_RUNNING_LOCK)
        export = Export.objects.filter(state=State.QUEUED).order_by("created_at").first()
        if not export or Export.objects.filter(state=State.RUNNING).exists():
            return None
        Export.objects.filter(id=export.id).update(
            state=State.RUNNING, attempt=F("attempt") + 1, updated_at=Now()
        )
    export.attempt += 1
    return export


@dataclass
class _Progress:
    rows: int = 0

    def advance(self, rows: int) -> None:
        self.rows = rows


@contextmanager
def _reporting(mine: QuerySet[Export]) -> Iterator[_Progress]:
    """From a thread, whose connection is outside the export's read-only snapshot."""
    progress, finished = _Progress(), threading.Event()

    def report() -> None:
        while not finished.wait(REPORT_SECONDS):
            try:
                mine.update(rows_done=progress.rows, updated_at=Now())
            except DatabaseError as error:
                logger.warning("Could not report an export's progress: %s", error)
            finally:
                connection.close()

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield progress
    finally:
        finished.set()
        thread.join()


def _store(
    export: Export, mine: QuerySet[Export], file: IO[bytes], rows: int, erasures: int
) -> None:
    size = file.seek(0, 2)
    file.seek(0)
    with transaction.atomic():
        for number, data in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
            ExportChunk.objects.create(export=export, number=number, data=data)
        # Taken last: an erasure that waits for it holds up its customer's new actions.
        _lock(_STORING_LOCK)
        done = {"rows_done": rows, "rows_total": rows, "size": size, "updated_at": Now()}
        if _erasures() == erasures and mine.update(state=State.READY, **done):
            return
        transaction.set_rollback(True)
    mine.update(state=State.QUEUED, rows_done=0)


def _erasures() -> int:
    return Event.objects.filter(type="customer.erased").count()


def _remove(condition: Q, message: str) -> int:
    with transaction.atomic():
        ready = Export.objects.filter(condition, state=State.READY)
        ids = list(ready.values_list("id", flat=True))
        ExportChunk.objects.filter(export__in=ids).delete()
        return Export.objects.filter(id__in=ids).update(state=State.REMOVED, message=message)


def _chunks(export_id: UUID, count: int) -> Iterator[bytes]:
    for number in range(count):
        yield bytes(ExportChunk.objects.get(export=export_id, number=number).data)


def _lock(key: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key])
