"""What became of each row of a batch, for its page and for a spreadsheet."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import IO, Any

from django.db.models import QuerySet
from django.utils import timezone

from approvals.agents.agent_view import shown_arguments
from approvals.agents.batch_view import latest
from approvals.audit.exports.formats import write_csv, write_xlsx
from approvals.audit.exports.tables import Row
from approvals.audit.snapshot import batches, snapshot
from approvals.batches.trail import record_about
from approvals.batches.visibility import rows_for
from approvals.config.resolved import Config
from approvals.models import Action, Approval, Remark, User
from approvals.models.batches import Batch, BatchRow
from approvals.policy.visibility import hidden_among_warnings, may_see, warning_text
from approvals.tools.amounts import money_of
from approvals.tools.definition import Tool
from approvals.values.money import Money
from approvals.values.redaction import redact
from approvals.values.states import WAITING

WRITERS = {"csv": write_csv, "xlsx": write_xlsx}
# Each column's name, and its width in a spreadsheet.
COLUMNS = {
    **{"row": 7, "idempotency_key": 24, "outcome": 12, "code": 20, "reason": 50, "title": 44},
    **{"payment": 24, "customer": 20, "amount": 14, "currency": 9, "approvers": 24},
    **{"provider_reference": 30, "finished_at": 32, "action_id": 32, "arguments": 60},
}
_ROWS_AT_A_TIME = 200


@dataclass(frozen=True)
class Outcome:
    row: BatchRow
    # Its action, or what a reviewer put in that one's place.
    action: Action | None
    # None if it has left the configuration.
    tool: Tool | None
    rejected_because: str
    # False if they know it only as its sender. Warnings are for reviewers.
    may_review: bool
    # Other actions that its warnings tell of, and that are in a queue which is hidden from them.
    hidden: Collection[str] = ()

    @property
    def arguments(self) -> Any:
        """Those of a refused row may be any JSON at all."""
        if not self.action:
            return (self.row.item or {}).get("arguments")
        # What a reviewer typed into a sensitive field is not the sender's to see.
        is_masked = self.action.amends_id and not self.may_review
        return shown_arguments(self.action) if is_masked else self.action.arguments

    @property
    def key(self) -> str:
        personal = self.row.action and self.row.action.personal_part
        return (personal and personal.idempotency_key) or self.row.idempotency_key

    @property
    def target(self) -> str:
        if self.action:
            return self.action.target
        is_readable = self.tool and isinstance(self.arguments, dict)
        return self.tool.target_in(self.arguments) if self.tool and is_readable else ""

    @property
    def money(self) -> Money | None:
        if self.action:
            return self.action.money
        with suppress(ValueError):
            if self.tool and isinstance(self.arguments, dict):
                return money_of(self.tool, self.arguments, {})
        return None

    @property
    def cause(self) -> tuple[str, str]:
        """The code and the words of why it was refused, did not succeed or waits by itself."""
        action = self.action
        if not action:
            return self.row.code, self.row.message
        if self.row.status == BatchRow.Status.REPEATED:
            return "repeated", "Its key had been used, so this row did nothing. See that action."
        if action.error:
            return action.error["code"], action.error["message"]
        if action.state in WAITING and action.warnings and self.may_review:
            said = (warning_text(each, self.hidden) for each in action.warnings)
            return action.warnings[0]["code"], " ".join(said)
        return action.reason_code, self.rejected_because


def with_actions(rows: QuerySet[BatchRow]) -> QuerySet[BatchRow]:
    bulky = ("action__facts", "action__staged_facts", "action__result")
    return rows.select_related("action__personal").defer(*bulky)


def outcomes_of(
    rows: Sequence[BatchRow], batch: Batch, viewer: User, config: Config
) -> list[Outcome]:
    tool = config.tools.get(batch.tool)
    actions = [row.action and latest(row.action) for row in rows]
    rejected = [action.id for action in actions if action and action.reason_code]
    remarks = Remark.objects.filter(action__in=rejected, kind=Remark.Kind.REJECTION)
    reasons = dict(remarks.values_list("action", "text"))
    warnings = (warning for action in actions if action for warning in action.warnings)
    hidden = hidden_among_warnings(warnings, viewer, config)
    may_review = cache(lambda queue: bool(viewer.roles) and may_see(viewer, queue, config))
    return [
        Outcome(row, action, tool, reasons.get(action.id, ""), may_review(action.queue), hidden)
        if action
        else Outcome(row, None, tool, "", may_review=False)
        for row, action in zip(rows, actions, strict=True)
    ]


def write_outcome(file: IO[bytes], batch: Batch, format: str, *, by: User, config: Config) -> None:
    """Every row that this person may see, as of one moment."""
    record_about(batch, "batch.downloaded", by.actor, {"format": format})
    with snapshot():
        WRITERS[format](file, COLUMNS, _lines(batch, by, config))


def _lines(batch: Batch, by: User, config: Config) -> Iterator[Row]:
    rows = with_actions(rows_for(batch, by, config)).order_by("number")
    for some in batches(rows.iterator(_ROWS_AT_A_TIME), _ROWS_AT_A_TIME):
        outcomes = outcomes_of(some, batch, by, config)
        ids = [outcome.action.id for outcome in outcomes if outcome.action]
        given = Approval.objects.filter(action__in=ids, voided_at=None).order_by("id")
        approvers: dict[str, list[str]] = {}
        for action_id, name in given.values_list("action", "person__username"):
            approvers.setdefault(action_id, []).append(name)
        for outcome in outcomes:
            yield _line(outcome, approvers)
            # A one-to-one relation is a cycle, which would wait in memory for the collector.
            if outcome.row.action:
                outcome.row.action._state.fields_cache.clear()


def _line(outcome: Outcome, approvers: dict[str, list[str]]) -> Row:
    row, action, money = outcome.row, outcome.action, outcome.money
    state = "unchecked" if row.status == BatchRow.Status.WAITING else row.status
    if action and row.status == BatchRow.Status.STAGED:
        state = action.state
    return (
        *(row.number, outcome.key, state, *outcome.cause, action.title if action else ""),
        *(outcome.target, action.customer_id if action else ""),
        *((money.major, money.currency) if money else (None, "")),
        ", ".join(approvers.get(action.id, ())) if action else "",
        action.reference if action else "",
        timezone.localtime(action.finished_at) if action and action.finished_at else None,
        action.id if action else "",
        _public_arguments(outcome),
    )


def _public_arguments(outcome: Outcome) -> dict[str, Any] | None:
    """A file travels, so it leaves out what the tool declares sensitive."""
    if outcome.action:
        return dict(outcome.action.public_arguments)
    if outcome.tool and isinstance(outcome.arguments, dict):
        # A name that the tool does not know may be a sensitive one, misspelt.
        known = {k: v for k, v in outcome.arguments.items() if outcome.tool.takes(k)}
        return dict(redact(known, outcome.tool.sensitive))
    return None
