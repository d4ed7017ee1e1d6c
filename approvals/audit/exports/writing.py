"""An export from request to file: recorded first, then written from one snapshot."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, Any, Literal, get_args
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel

from approvals.audit.exports import formats, tables
from approvals.audit.exports.bundle import anchor_for, write_bundle
from approvals.audit.filters import Filters
from approvals.audit.keys import CannotSeal
from approvals.audit.record import record
from approvals.audit.sealing import seal
from approvals.audit.snapshot import CHUNK, snapshot
from approvals.values.actors import Actor
from approvals.values.errors import Invalid

Kind = Literal["events", "register"]
Format = Literal["csv", "xlsx", "jsonl", "bundle"]
FORMATS: tuple[Format, ...] = get_args(Format)

_WRITERS = {"csv": formats.write_csv, "xlsx": formats.write_xlsx, "jsonl": formats.write_jsonl}
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl",
    "bundle": "application/zip",
}


class ExportRequest(BaseModel, frozen=True):
    kind: Kind = "events"
    format: Format
    filters: Filters = Filters()
    time_zone: str = "UTC"
    # For a bundle: an auditor's earlier checkpoint, to link it to.
    earlier_checkpoint: str = ""

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.format]

    def file_name(self, at: datetime | None = None) -> str:
        today = timezone.localdate(at, ZoneInfo(self.time_zone))
        if self.format == "bundle":
            return f"secondkey-evidence-{today}.zip"
        return f"secondkey-{self.kind}-{today}.{self.format}"

    def rows(self) -> QuerySet[Any]:
        return self.filters.events() if self.kind == "events" else self.filters.actions()

    def as_detail(self) -> dict[str, Any]:
        return {"kind": self.kind, "format": self.format, "filters": self.filters.stated()}


def export(file: IO[bytes], request: ExportRequest, *, by: Actor) -> int:
    """Record the export and write it here and now. Returns the number of rows."""
    record_export(request, by=by)
    return write_export(file, request)


def record_export(request: ExportRequest, *, by: Actor, **detail: str) -> None:
    if request.format == "bundle" and request.kind == "register":
        raise Invalid(
            "no_such_export",
            "A bundle holds events. Export the register as CSV, XLSX or JSONL.",
        )
    anchor_for(request.earlier_checkpoint)
    record("audit.exported", actor=by, detail={**request.as_detail(), **detail})


def write_export(
    file: IO[bytes], request: ExportRequest, progress: Callable[[int], None] = lambda rows: None
) -> int:
    written = 0

    def counted(rows: Iterable[Any]) -> Iterator[Any]:
        nonlocal written
        for written, row in enumerate(rows, start=1):
            if written % CHUNK == 0:
                progress(written)
            yield row

    # A log that cannot be sealed is one that people will want to look at.
    with suppress(CannotSeal):
        seal()
    filters, zone = request.filters, ZoneInfo(request.time_zone)
    with snapshot():
        if request.format == "bundle":
            write_bundle(file, filters, request.earlier_checkpoint, counted)
        elif request.kind == "events":
            rows = tables.event_rows(filters, zone)
            _WRITERS[request.format](file, tables.EVENT_COLUMNS, counted(rows))
        else:
            rows = tables.register_rows(filters, zone)
            _WRITERS[request.format](file, tables.REGISTER_COLUMNS, counted(rows))
    return written
