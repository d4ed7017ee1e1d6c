"""Each reviewer's pace and approval rate, from the audit log."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta

from approvals.rollups.reading import Tallies

# Fewer approvals than this show no habit.
ENOUGH = 20
NEARLY_ALL = 0.98

_COUNTED_AS = {
    "action.approval_given": "approved",
    "action.rejected": "rejected",
    "action.superseded": "amended",
    "action.asked": "asked",
}
_OF_APPROVALS = ("in_bulk", "past_a_warning", "one_by_one", "quick")


@dataclass(frozen=True)
class ReviewerRecord:
    name: str
    approved: int
    rejected: int
    amended: int
    asked: int
    in_bulk: int
    past_a_warning: int
    # Approvals that were neither in bulk nor of the person's own amendment, and the quick ones.
    one_by_one: int
    quick: int
    # The median time from the person's previous decision to such an approval.
    pace: timedelta | None

    @property
    def decided(self) -> int:
        return self.approved + self.rejected + self.amended

    @property
    def approval_rate(self) -> float | None:
        return self.approved / self.decided if self.decided else None

    @property
    def quick_rate(self) -> float | None:
        return self.quick / self.one_by_one if self.one_by_one else None

    @property
    def may_rubber_stamp(self) -> bool:
        return (
            self.one_by_one >= ENOUGH
            and self.quick * 2 > self.one_by_one
            and self.approved >= NEARLY_ALL * self.decided
        )


def reviewer_records(tallies: Tallies) -> list[ReviewerRecord]:
    """The busiest first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    busiest = Counter[str]()
    for (name, type, *traits), count, _ in tallies.totals("decision"):
        busiest[name] += count
        counts[name][_COUNTED_AS[type]] += count
        for figure, applies in zip(_OF_APPROVALS, traits, strict=True):
            if applies == "true" and _COUNTED_AS[type] == "approved":
                counts[name][figure] += count
    paces, figures = tallies.percentiles("pace", 0.5), [*_COUNTED_AS.values(), *_OF_APPROVALS]
    return [
        ReviewerRecord(
            name, pace=paces.get((name, 0.5)), **{it: counts[name][it] for it in figures}
        )
        for name in sorted(counts, key=lambda name: (-busiest[name], name))
    ]
