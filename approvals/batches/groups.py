"""A batch's rows by where they stand, with the count and the totals of each group."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from django.db.models import Count, Q, QuerySet, Sum

from approvals.agents.batch_view import latest
from approvals.batches.terms import in_money
from approvals.models.batches import BatchRow
from approvals.values.money import Money
from approvals.values.states import OPEN, WAITING, State

Status = BatchRow.Status


class Kind(StrEnum):
    UNCHECKED = "unchecked"
    CLEAN = "clean"
    SET_APART = "queue"
    UNDER_WAY = "under_way"
    SUCCEEDED = "succeeded"
    TROUBLED = "troubled"
    NOT_SENT = "not_sent"
    REFUSED = "refused"
    REPEATED = "repeated"


_BY_STATUS: dict[str, Kind] = {
    Status.WAITING: Kind.UNCHECKED,
    Status.REFUSED: Kind.REFUSED,
    Status.REPEATED: Kind.REPEATED,
}


@dataclass
class Group:
    count: int = 0
    sums: Counter[str] = field(default_factory=Counter)
    matches: Q = field(default_factory=lambda: Q(pk__in=[]))

    @property
    def totals(self) -> list[Money]:
        return in_money(self.sums)

    def add(self, matches: Q, count: int, currency: str, amount: int | None) -> None:
        self.count += count
        self.matches |= matches
        if amount is not None:
            self.sums[currency] += int(amount)


def kind_of(status: str, state: str, with_batch: bool) -> Kind:
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if state in WAITING:
        return Kind.CLEAN if with_batch and state == State.PENDING else Kind.SET_APART
    if state in (State.FAILED, State.UNKNOWN):
        return Kind.TROUBLED
    if state == State.SUCCEEDED:
        return Kind.SUCCEEDED
    return Kind.UNDER_WAY if state in OPEN else Kind.NOT_SENT


def groups_of(rows: QuerySet[BatchRow]) -> dict[Kind, Group]:
    """A row that a reviewer changed counts as what they put in its place."""
    groups, were_changed = {kind: Group() for kind in Kind}, False
    alike = rows.values_list("status", "action__state", "action__with_batch", "action__currency")
    for status, state, with_batch, currency, count, amount in alike.annotate(
        Count("pk"), Sum("action__amount")
    ):
        if (status, state) == (Status.STAGED, State.SUPERSEDED):
            were_changed = True
            continue
        matches = Q(status=status)
        if status == Status.STAGED:
            matches &= Q(action__state=state, action__with_batch=with_batch)
        groups[kind_of(status, state, with_batch)].add(matches, count, currency, amount)
    changed = rows.filter(status=Status.STAGED, action__state=State.SUPERSEDED)
    for row in changed.select_related("action") if were_changed else ():
        assert row.action
        now = latest(row.action)
        kind = kind_of(row.status, now.state, now.with_batch)
        groups[kind].add(Q(pk=row.pk), 1, now.currency, now.amount)
    return groups
