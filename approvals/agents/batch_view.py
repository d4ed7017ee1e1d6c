"""A batch as its agent and webhooks see it, and the counts that its page shares with them."""

from collections import Counter
from datetime import datetime

from django.db.models import Count, QuerySet, Sum
from pydantic import BaseModel, Field

from approvals.models import Action
from approvals.models.batches import Batch, BatchRow
from approvals.policy.menu import Caller
from approvals.values.errors import NotFound
from approvals.values.redaction import is_storable
from approvals.values.states import State

Status = BatchRow.Status


class BatchView(BaseModel):
    id: str
    tool: str
    rows: int
    checked: bool = Field(description="True once every item is staged or refused.")
    done: bool = Field(description="True once every row has ended.")
    stopped: bool
    counts: dict[str, int] = Field(
        description="Rows by their action's state, and `refused`. The rest are not checked yet."
    )
    repeated: int = Field(
        description="Rows whose key had already staged an action. They count under its state."
    )
    totals: dict[str, int] = Field(description="Of what it staged, in minor units by currency.")
    next: str = Field(description="What to do now.")
    created_at: datetime


def find(caller: Caller, batch_id: str) -> Batch:
    batches = Batch.objects.filter(agent=caller.agent)
    if caller.person:
        batches = batches.filter(requested_by=caller.person)
    if caller.customer is not None:
        batches = batches.filter(scope=caller.customer)
    batch = batches.filter(id=batch_id.strip()).first() if is_storable(batch_id) else None
    if batch is None:
        raise no_such_batch()
    return batch


def no_such_batch() -> NotFound:
    return NotFound("not_found", "There is no such batch. Check its id.")


def view_of_batch(batch: Batch) -> BatchView:
    statuses, states = tally(batch)
    return BatchView(
        id=batch.id,
        tool=batch.tool,
        rows=batch.row_count,
        checked=bool(batch.checked_at),
        done=bool(batch.finished_at),
        stopped=bool(batch.stopped_at),
        counts={state.value: states[state] for state in State}
        | {"refused": statuses[Status.REFUSED]},
        repeated=statuses[Status.REPEATED],
        totals=batch.totals if batch.totals is not None else totals_of(staged_by(batch)),
        next=_next_step(batch),
        created_at=batch.created_at,
    )


def tally(batch: Batch) -> tuple[Counter[str], Counter[str]]:
    """Rows by status, and by the state of their action or of what a reviewer put in its place."""
    statuses, states = Counter[str](), Counter[str]()
    for status, state, count in batch.rows.values_list("status", "action__state").annotate(
        rows=Count("*")
    ):
        statuses[status] += count
        states[state] += count
    if states.pop(State.SUPERSEDED, 0):
        replaced = batch.rows.filter(action__state=State.SUPERSEDED).select_related("action")
        states.update(latest(row.action).state for row in replaced if row.action)
    states.pop(None, 0)  # type: ignore[call-overload]
    return statuses, states


def latest(action: Action) -> Action:
    while action.state == State.SUPERSEDED:
        action = Action.objects.get(amends=action)
    return action


def staged_by(batch: Batch) -> QuerySet[Action]:
    return batch.actions.filter(amends=None)


def totals_of(actions: QuerySet[Action]) -> dict[str, int]:
    sums = actions.exclude(amount=None).values_list("currency").annotate(Sum("amount"))
    return {currency: int(total) for currency, total in sorted(sums)}


def _next_step(batch: Batch) -> str:
    if batch.finished_at:
        return "Every row has ended. List its rows for each outcome."
    if batch.stopped_at:
        return "It was stopped. What had not been sent is being cancelled."
    if not batch.checked_at:
        return "Its rows are being checked. No clean row is sent until all are. Look again soon."
    return "Its rows wait for people, or are being sent. Do not ask for them again."
