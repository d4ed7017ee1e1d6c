"""Many writes of one tool in one request."""

from typing import Any, Literal

from pydantic import BaseModel, Field, SkipValidation

from agents_api.callers import throttle_tool
from agents_api.operations import Json, request
from agents_api.schemas import METADATA_FIELD, THREAD_FIELD, Request
from approvals.agents import batch_view
from approvals.agents.agent_view import ActionView, Notice, views_of
from approvals.agents.batch_view import BatchView, view_of_batch
from approvals.agents.calls import record_status, refusals_recorded
from approvals.batches import deciding
from approvals.batches.receiving import MAX_BATCH_ROWS, Item, receive
from approvals.models.batches import Batch, BatchRow
from approvals.policy.menu import Caller
from approvals.tools.case import Case
from approvals.values.redaction import redact
from approvals.values.ties import Ties

MAX_PAGE_ROWS = 500


class NewItem(Request):
    idempotency_key: SkipValidation[str] = Field(
        description="Names this one write, as the Idempotency-Key of a single action does."
    )
    arguments: SkipValidation[dict[str, Any]] = Field(description="As the tool's schema says.")
    case: SkipValidation[Case | None] = Field(default=None, description="In place of the batch's.")


class NewBatch(Request):
    tool: str = Field(max_length=200, description="A write from GET /tools.")
    case: SkipValidation[Case | None] = Field(default=None, description="For every row.")
    items: list[NewItem] = Field(json_schema_extra={"minItems": 1, "maxItems": MAX_BATCH_ROWS})
    name: str = Field(default="", max_length=200, description="What reviewers see it called.")
    thread: SkipValidation[str | None] = THREAD_FIELD
    metadata: SkipValidation[dict[str, str] | None] = METADATA_FIELD


class RowQuery(Request):
    status: Literal["waiting", "staged", "repeated", "refused"] | None = None
    limit: int = Field(default=100, ge=1, le=MAX_PAGE_ROWS)
    cursor: int = Field(default=0, ge=0, lt=2**31, description="The last page's next_cursor.")


class RowView(BaseModel):
    number: int = Field(description="Its place among the items, from 1.")
    idempotency_key: str | None
    status: str = Field(description="waiting, staged, repeated or refused")
    action: ActionView | None
    error: Notice | None = Field(description="Why it was refused.")


class RowPage(BaseModel):
    items: list[RowView]
    next_cursor: int | None


def stage_batch(caller: Caller, raw: Json, idempotency_key: Any) -> tuple[BatchView, bool]:
    """The batch, and whether this call created it."""
    # Its items would make a refusal's record large, and are no part of why it was refused.
    with refusals_recorded(caller, "stage_batch"):
        asked = NewBatch.read(raw)
    throttle_tool(caller, asked.tool)
    batch, created = receive(
        caller,
        idempotency_key=idempotency_key,
        tool=asked.tool,
        case=asked.case,
        items=[Item(item.idempotency_key, item.arguments, item.case) for item in asked.items],
        name=asked.name,
        ties=Ties(asked.thread, asked.metadata),
    )
    return view_of_batch(batch), created


def get_batch(caller: Caller, batch_id: str) -> BatchView:
    return view_of_batch(_found(caller, "get_batch", batch_id))


def cancel_batch(caller: Caller, batch_id: str) -> BatchView:
    batch = _found(caller, "cancel_batch", batch_id)
    return view_of_batch(batch if batch.stopped_at else deciding.stop(batch.id, by=caller.actor))


def list_rows(caller: Caller, batch_id: str, raw: Json) -> RowPage:
    asked = request(RowQuery, caller, "list_batch_rows", raw)
    rows = _found(caller, "list_batch_rows", batch_id).rows.filter(number__gt=asked.cursor)
    rows = rows.filter(status=asked.status) if asked.status else rows
    found = list(rows.select_related("action").order_by("number")[: asked.limit + 1])
    page = found[: asked.limit]
    actions = [row.action for row in page if row.action]
    record_status(caller, "list_batch_rows", actions)
    views = {view.id: view for view in views_of(actions)}
    return RowPage(
        items=[_row(row, views.get(row.action_id or "")) for row in page],
        next_cursor=page[-1].number if len(found) > len(page) else None,
    )


def _found(caller: Caller, operation: str, batch_id: str) -> Batch:
    with refusals_recorded(caller, operation, {"id": batch_id}):
        return batch_view.find(caller, batch_id)


def _row(row: BatchRow, action: ActionView | None) -> RowView:
    return RowView(
        number=row.number,
        idempotency_key=action.idempotency_key if action else row.idempotency_key or None,
        status=row.status,
        action=action,
        error=Notice(code=row.code, message=redact(row.message)) if row.code else None,
    )
