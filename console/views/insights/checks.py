"""How often each check spoke up, what people did then, and which rejections none foresaw."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db import connection
from django.db.models import (
    BooleanField,
    Count,
    ExpressionWrapper,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
)

from approvals.config.resolved import Config
from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.models import Action, Remark
from approvals.policy.checks import Result
from approvals.values.states import State
from console.views.insights.decisions import DECIDED

# Fewer decisions than this show no habit.
ENOUGH = 10
NEARLY_ALWAYS = 0.9

_REJECTED = Q(state=State.REJECTED)
_AMENDED = Q(state=State.SUPERSEDED)
_APPROVED = DECIDED & ~_REJECTED & ~_AMENDED

# Django's ORM cannot group by the items of a JSON list.
_QUERY = """
    SELECT
        item ->> 'name',
        count(*),
        count(*) FILTER (WHERE failed),
        count(*) FILTER (WHERE failed AND approved),
        count(*) FILTER (WHERE failed AND state = 'superseded'),
        count(*) FILTER (WHERE failed AND state = 'rejected'),
        count(*) FILTER (WHERE unchecked),
        count(*) FILTER (WHERE unchecked AND approved)
    FROM ({actions}) AS action(checks, state, approved),
        jsonb_array_elements(checks) AS item,
        LATERAL (SELECT item ->> 'result' = 'failed', item ->> 'result' = 'not_checkable')
            AS result(failed, unchecked)
    GROUP BY 1
"""


class Listing(NamedTuple):
    """The actions behind one figure of a check."""

    title: str
    result: Result
    outcome: Q


LISTINGS = {
    "failed": Listing("Failed", Result.FAILED, Q()),
    "approved": Listing("Approved anyway", Result.FAILED, _APPROVED),
    "amended": Listing("Amended", Result.FAILED, _AMENDED),
    "rejected": Listing("Rejected", Result.FAILED, _REJECTED),
    "not_checkable": Listing("Not checkable", Result.NOT_CHECKABLE, Q()),
    "approved_unchecked": Listing("Approved unchecked", Result.NOT_CHECKABLE, _APPROVED),
}


@dataclass
class CheckRecord:
    name: str
    ran: int = 0
    failed: int = 0
    # What people did with those that failed.
    approved: int = 0
    amended: int = 0
    rejected: int = 0
    not_checkable: int = 0
    approved_unchecked: int = 0
    in_force: bool = False

    @property
    def decided(self) -> int:
        return self.approved + self.amended + self.rejected

    @property
    def failure_rate(self) -> float | None:
        return self.failed / self.ran if self.ran else None

    @property
    def approval_rate(self) -> float | None:
        return self.approved / self.decided if self.decided else None

    @property
    def is_overruled(self) -> bool:
        return self.decided >= ENOUGH and self.approved >= NEARLY_ALWAYS * self.decided

    @property
    def figures(self) -> list[tuple[str, int]]:
        return [(name, getattr(self, name)) for name in LISTINGS]


def check_records(actions: QuerySet[Action], config: Config) -> list[CheckRecord]:
    """Those that ran and those in force, the most failed first."""
    rows = (
        actions.exclude(checks=[])
        .annotate(approved=ExpressionWrapper(_APPROVED, BooleanField()))
        .values_list("checks", "state", "approved")
    )
    sql, values = rows.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(_QUERY.format(actions=sql), values)
        records = {row[0]: CheckRecord(*row) for row in cursor.fetchall()}
    for rule in config.rules:
        if rule.warn:
            records.setdefault(rule.name, CheckRecord(rule.name)).in_force = True
    return sorted(records.values(), key=lambda it: (-it.failed, -it.not_checkable, it.name))


def listed(actions: QuerySet[Action], check: str, listing: Listing) -> QuerySet[Action]:
    found = [{"name": check, "result": listing.result.value}]
    return actions.filter(listing.outcome, checks__contains=found)


def uncaught(actions: QuerySet[Action]) -> QuerySet[Action]:
    """Rejections on which no check had failed. One that could not be checked caught nothing."""
    return actions.filter(_REJECTED).exclude(checks__contains=[{"result": Result.FAILED.value}])


def uncaught_kinds(actions: QuerySet[Action]) -> list[tuple[str, str, int]]:
    """By tool and reason, the commonest first: where a new check would help most."""
    rows = uncaught(actions).values_list("tool", "reason_code").annotate(count=Count("id"))
    return [
        (tool, REJECT_REASONS.get(code, REJECT_REASONS["other"]), count)
        for tool, code, count in rows.order_by("-count", "tool", "reason_code")
    ]


def with_reasons(actions: QuerySet[Action]) -> QuerySet[Action]:
    """Each with `reason`: what the last person to decide wrote, unless it is erased."""
    kinds = (Remark.Kind.APPROVAL, Remark.Kind.REJECTION)
    written = Remark.objects.filter(action=OuterRef("id"), kind__in=kinds).order_by("-id")
    return (
        actions.select_related("decided_by")
        .defer("facts", "staged_facts")
        .annotate(reason=Subquery(written.values("text")[:1]))
    )
