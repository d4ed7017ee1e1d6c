"""The rows on a batch's page: those that stand out, and the whole list with its search."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, TextField, Window
from django.db.models.expressions import Expression
from django.db.models.fields.json import KeyTextTransform, KeyTransform
from django.db.models.functions import Cast, Coalesce, RowNumber
from django.http import HttpRequest

from approvals.batches.groups import Group, Kind
from approvals.batches.outcome import Outcome, outcomes_of, with_actions
from approvals.models import Action
from approvals.models.batches import BatchRow
from approvals.policy.visibility import visible_to
from approvals.values.redaction import storable_text
from console import typed
from console.paging import page_of
from console.text import words
from console.views.batches.standing import Standing
from console.views.review.flags import warning_flag
from console.views.review.values import Reader

MAX_SEARCH_LENGTH = 300
EXAMPLES_OF_A_CAUSE = 3

LABELS = {
    Kind.UNCHECKED: "Not checked yet",
    Kind.CLEAN: "Clean",
    Kind.SET_APART: "In the queue",
    Kind.UNDER_WAY: "On their way",
    Kind.SUCCEEDED: "Succeeded",
    Kind.TROUBLED: "Failed or in doubt",
    Kind.NOT_SENT: "Ended unsent",
    Kind.REFUSED: "Refused",
    Kind.REPEATED: "Asked for before",
}


class Tab(NamedTuple):
    kind: Kind
    label: str
    group: Group


class Line(NamedTuple):
    outcome: Outcome
    # Its arguments as HTML, and its own summary if it has one.
    values: str
    summary: str


@dataclass
class Cause:
    """Why some rows stand out, with the first few of them."""

    label: str
    count: int
    examples: list[Outcome]

    @property
    def more(self) -> int:
        return self.count - len(self.examples)


class RowList:
    def __init__(self, request: HttpRequest, standing: Standing) -> None:
        self.standing, groups = standing, standing.groups
        self.search = storable_text(request.GET.get("q", "").strip()[:MAX_SEARCH_LENGTH])
        self.kind = next((kind for kind in Kind if kind == request.GET.get("show")), None)
        self.tabs = [
            Tab(kind, LABELS[kind], group)
            for kind, group in groups.items()
            if group.count or kind == self.kind
        ]
        rows = standing.rows.filter(groups[self.kind].matches if self.kind else Q())
        rows = _searched(rows, self.search) if self.search else rows
        self.page = page_of(with_actions(rows), request, ["number"])
        self._readers: dict[str, Reader] = {}
        self.lines = [self._line(each) for each in self._outcomes(self.page.rows)]
        self.refused = self._causes(Kind.REFUSED, F("code"))
        first = KeyTransform("0", "action__warnings")
        warning = Coalesce(KeyTextTransform("check", first), KeyTextTransform("code", first))
        self.set_apart = self._causes(Kind.SET_APART, warning) if standing.viewer.roles else []

    def _outcomes(self, rows: list[BatchRow]) -> list[Outcome]:
        return outcomes_of(rows, self.standing.batch, self.standing.viewer, self.standing.config)

    def _line(self, outcome: Outcome) -> Line:
        batch, action, arguments = self.standing.batch, outcome.action, outcome.arguments
        currency = money.currency if (money := outcome.money) else ""
        if currency not in self._readers:
            self._readers[currency] = Reader.of(self.standing.config, batch.tool, currency, {})
        values = self._readers[currency].for_arguments.show("", arguments) if arguments else ""
        said = action.case.get("summary", "") if action else ""
        is_its_own = said != batch.personal.get("case", {}).get("summary")
        return Line(outcome, values, said if is_its_own else "")

    def _causes(self, kind: Kind, cause: Expression | F) -> list[Cause]:
        group = self.standing.groups[kind]
        if not group.count:
            return []
        visible = visible_to(self.standing.viewer, self.standing.config, through="action")
        rows = self.standing.rows.filter(group.matches, visible).annotate(
            cause=cause,
            place=Window(RowNumber(), partition_by=cause, order_by="number"),
            alike=Window(Count("pk"), partition_by=cause),
        )
        first = rows.filter(place__lte=EXAMPLES_OF_A_CAUSE).values_list("pk", "cause", "alike")
        found = {pk: (name, count) for pk, name, count in first}
        examples = list(with_actions(BatchRow.objects.filter(pk__in=found)).order_by("number"))
        causes: dict[str, Cause] = {}
        for outcome in self._outcomes(examples):
            name, count = found[outcome.row.pk]
            causes.setdefault(name, Cause(_label(outcome), count, [])).examples.append(outcome)
        return sorted(causes.values(), key=lambda each: -each.count)


def _label(outcome: Outcome) -> str:
    if not outcome.action:
        return words(outcome.row.code)
    if warnings := outcome.row.action and outcome.row.action.warnings:
        return warning_flag(warnings[0]).label
    return "To be decided by itself"


def _searched(rows: QuerySet[BatchRow], text: str) -> QuerySet[BatchRow]:
    """A batch is small enough to be searched by part of any text."""
    found = Q(message__icontains=text) | Q(code__icontains=text.replace(" ", "_"))
    for name in ("id", "title", "target", "alias", "customer__pk", "reference"):
        found |= Q(**{f"action__{name}__icontains": text})
    found |= Q(action__personal__idempotency_key__icontains=text)
    as_stored = json.dumps(text, ensure_ascii=False)[1:-1]
    for name in ("item", "action__public_arguments", "action__personal__arguments"):
        rows = rows.alias(**{f"{name}_text": Cast(name, TextField())})
        found |= Q(**{f"{name}_text__icontains": as_stored})
    with suppress(ValueError):
        of_batch = Action.objects.filter(pk__in=rows.values("action"))
        found |= Q(action__in=of_batch.filter(typed.amount_filter(text)))
    number = text.lower().removeprefix("row").strip(" #")
    if number.isdecimal() and len(number) < 8:
        # A bare number is also part of ids and amounts. "row 12" is only a row.
        return rows.filter(Q(number=int(number)) | (found if number == text else Q()))
    return rows.filter(found)
