"""How often each check spoke up, what people did then, and which rejections none foresaw."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery

from approvals.config.resolved import Config
from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.models import Action, Remark
from approvals.policy.checks import Result
from approvals.rollups.reading import Tallies
from approvals.values.states import WAITING, State

# Fewer decisions than this show no habit.
ENOUGH = 10
NEARLY_ALWAYS = 0.9

_REJECTED = Q(state=State.REJECTED)
_AMENDED = Q(state=State.SUPERSEDED)
_DECIDED = Q(decided_by__isnull=False, approvals_needed__gt=0) & ~Q(state__in=WAITING)
_APPROVED = _DECIDED & ~_REJECTED & ~_AMENDED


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


def check_records(tallies: Tallies, config: Config) -> list[CheckRecord]:
    """Those that ran and those in force, the most failed first."""
    records: dict[str, CheckRecord] = {}
    for (name, result, fate), count, _ in tallies.totals("check"):
        record = records.setdefault(name, CheckRecord(name))
        record.ran += count
        if result == Result.FAILED:
            record.failed += count
            record.approved += count * (fate == State.APPROVED)
            record.amended += count * (fate == State.SUPERSEDED)
            record.rejected += count * (fate == State.REJECTED)
        elif result == Result.NOT_CHECKABLE:
            record.not_checkable += count
            record.approved_unchecked += count * (fate == State.APPROVED)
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
