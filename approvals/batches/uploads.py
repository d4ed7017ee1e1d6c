"""Keep a spreadsheet's rows until whoever uploaded it confirms them, and then make the batch."""

import hashlib
import json
import secrets
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from approvals.agents.calls import refusals_recorded
from approvals.audit.record import record
from approvals.batches.receiving import MAX_NAME_LENGTH, Item, receive
from approvals.batches.upload_keys import Row, Sorted, sort_out
from approvals.config.active import active, version
from approvals.config.resolved import Config
from approvals.models import User
from approvals.models.batches import Batch
from approvals.models.uploads import Upload
from approvals.policy.menu import granted_tool, in_console
from approvals.runtime.clock import database_now
from approvals.tools.definition import Tool
from approvals.values.actors import SCHEDULER, Actor
from approvals.values.errors import Conflict, NotFound
from approvals.values.redaction import excerpt, storable

LIFETIME = timedelta(hours=1)
MAX_UNCONFIRMED_A_PERSON = 5


class Reading(NamedTuple):
    rows: list[Row]
    # Each heading in the file, with what it was taken for.
    columns: list[tuple[str, str]]
    # How the file was understood, and what in it was passed over.
    notes: list[str]


class Forecast(NamedTuple):
    tool: Tool
    reading: Reading
    rows: Sorted

    @property
    def digest(self) -> str:
        """Names exactly the rows that confirming would stage."""
        keys = [(row.number, row.key) for row in self.rows.new]
        return hashlib.sha256(json.dumps(keys).encode()).hexdigest()


def keep(
    reading: Reading,
    *,
    by: User,
    tool: Tool,
    config: Config,
    case: dict[str, Any],
    name: str,
    file_digest: str,
) -> Upload:
    # A mistake in the keys is told now, beside any other in the file.
    sort_out(in_console(by), tool, reading.rows)
    content = {"columns": storable(reading.columns), "notes": storable(reading.notes)}
    with transaction.atomic():
        older = unconfirmed(by).values_list("id", flat=True)[MAX_UNCONFIRMED_A_PERSON - 1 :]
        _remove(Upload.objects.filter(id__in=list(older)), "too_many", by.actor)
        upload = Upload.objects.create(
            id=f"upl_{secrets.token_hex(12)}",
            person=by,
            tool=tool.name,
            config_id=config.number,
            file_digest=file_digest,
            name=excerpt(storable(name), MAX_NAME_LENGTH),
            content={**content, "rows": reading.rows, "case": case},
            expires_at=database_now() + LIFETIME,
        )
        _record("upload.read", upload, by.actor, rows=len(reading.rows))
    return upload


def unconfirmed(person: User) -> QuerySet[Upload]:
    return _of(person).filter(batch=None).defer("content").order_by("-expires_at")


def find(person: User, upload_id: str) -> Upload:
    return _found(_of(person).filter(id=upload_id))


def forecast(upload: Upload) -> Forecast:
    caller = in_console(upload.person)
    tool, then = granted_tool(active(), caller, upload.tool), version(upload.config_id)
    was = then.tools[upload.tool]
    if (tool.arguments, tool.money, tool.formats) != (was.arguments, was.money, was.formats):
        raise Conflict(
            "tool_changed",
            f"{tool.name} was changed after this file was read. Nothing was staged. Upload the "
            "file again.",
        )
    content = upload.content
    reading = Reading([Row(*row) for row in content["rows"]], content["columns"], content["notes"])
    return Forecast(tool, reading, sort_out(caller, tool, reading.rows))


def confirm(upload_id: str, *, by: User, digest: str) -> Batch:
    """`digest` is that of the forecast that they were shown. Confirming twice is as once."""
    caller = in_console(by)
    with refusals_recorded(caller, "stage_batch"), transaction.atomic():
        upload = _found(_of(by).select_for_update().filter(id=upload_id))
        if upload.batch:
            return upload.batch
        foreseen, case = forecast(upload), upload.content["case"]
        if foreseen.digest != digest or not foreseen.rows.new:
            raise Conflict(
                "stale_page",
                "Which of these rows are new has changed since you opened the page, so nothing "
                "was staged. This is how it stands now.",
            )
        items = [
            Item(key, arguments, case | {"summary": summary} if summary else None, number)
            for number, arguments, key, summary in foreseen.rows.new
        ]
        batch, _ = receive(
            caller,
            idempotency_key=upload.id,
            tool=upload.tool,
            case=case,
            items=items,
            name=upload.name,
        )
        Upload.objects.filter(id=upload.id).update(batch=batch, content={}, name="")
        counts = {"rows": len(items), "left_out": len(foreseen.rows.repeated)}
        _record("upload.confirmed", upload, by.actor, batch=batch.id, **counts)
    return batch


def discard(upload_id: str, *, by: User) -> bool:
    """False if it is gone already, or has become a batch."""
    return bool(_remove(_of(by).filter(id=upload_id, batch=None), "discarded", by.actor))


def remove_expired_uploads() -> None:
    _remove(Upload.objects.filter(expires_at__lte=Now()), "expired", SCHEDULER)


def remove_uploads_for_erasure(by: Actor) -> None:
    """No provider has yet said whose their rows are, so any of them may be the customer's."""
    _remove(Upload.objects.filter(batch=None), "erasure", by)


@transaction.atomic
def _remove(uploads: QuerySet[Upload], code: str, by: Actor) -> int:
    found = list(uploads.select_for_update().defer("content").order_by("id"))
    for upload in found:
        if not upload.batch_id:
            _record("upload.removed", upload, by, code=code)
    return Upload.objects.filter(id__in=[upload.id for upload in found]).delete()[0]


def _of(person: User) -> QuerySet[Upload]:
    return Upload.objects.filter(person=person, expires_at__gt=Now())


def _found(uploads: QuerySet[Upload]) -> Upload:
    if upload := uploads.first():
        return upload
    raise NotFound(
        "no_such_upload",
        "That upload is no longer kept. One that is not confirmed goes after an hour, or when any "
        "customer's details are erased. If it is not listed as a batch, upload the file again.",
    )


def _record(type: str, upload: Upload, by: Actor, **detail: object) -> None:
    detail |= {"upload": upload.id, "file_sha256": upload.file_digest}
    record(type, actor=by, tool=upload.tool, detail=detail)
