"""How many actions were staged in a period, for how much money, and what became of them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.dateformat import format as format_date

from approvals.models.rollups import QUARTER_SECONDS
from approvals.rollups.reading import Tallies
from approvals.values.money import Money
from approvals.values.states import IN_FLIGHT, WAITING, Effect, State
from console.views.insights.period import Period, midnight

MAX_DAILY_COLUMNS = 92


class Ending(NamedTuple):
    key: str
    label: str
    states: tuple[State, ...]


# A superseded action is in none: it takes the state of its last amendment.
OUTCOMES = (
    Ending("done", "Carried out", (State.SUCCEEDED,)),
    Ending("moving", "Under way", (State.APPROVED, *IN_FLIGHT)),
    Ending("waiting", "Waiting", WAITING),
    Ending("rejected", "Rejected", (State.REJECTED,)),
    Ending("failed", "Failed", (State.FAILED,)),
    Ending("lapsed", "Expired or cancelled", (State.EXPIRED, State.CANCELLED)),
)
_OUTCOME_OF = {str(state): outcome for outcome in OUTCOMES for state in outcome.states}


class Slot(NamedTuple):
    """An hour, a day or a week, with a count for each of `OUTCOMES`."""

    label: str
    counts: list[int]

    @property
    def total(self) -> int:
        return sum(self.counts)


class CurrencyRow(NamedTuple):
    currency: str
    incoming: bool
    # Such an amount may only be what a record is worth, so it is never added to payments.
    reversible: bool
    sums: list[Money]
    total: Money


@dataclass(frozen=True)
class Volume:
    unit: str
    slots: list[Slot]
    currencies: list[CurrencyRow]

    @property
    def overall(self) -> Slot:
        return Slot("All", [sum(it) for it in zip(*(s.counts for s in self.slots), strict=True)])


class Axis(NamedTuple):
    """The chart's columns. Each stretch from one edge to the next is in the column of its label."""

    unit: str
    columns: list[str]
    edges: list[datetime]
    labels: list[str]


def volume(tallies: Tallies, axis: Axis) -> Volume:
    counts: dict[str, Counter[Ending]] = {label: Counter() for label in axis.columns}
    for slot, label in enumerate(axis.labels):
        for state, count in tallies.states_in(slot).items():
            counts[label][_OUTCOME_OF[state]] += count
    sums: dict[tuple[bool, bool, str, int], Counter[Ending]] = defaultdict(Counter)
    busiest: Counter[tuple[bool, bool, str, int]] = Counter()
    for (state, currency, exponent, effect, comes_in), count, amount in tallies.totals("money"):
        incoming = comes_in == "true"
        key = incoming, not incoming and effect == Effect.REVERSIBLE, currency, int(exponent)
        sums[key][_OUTCOME_OF[state]] += amount
        busiest[key] += count
    in_order = sorted(sums.items(), key=lambda it: (it[0][:2], -busiest[it[0]], it[0]))
    return Volume(
        axis.unit,
        [Slot(label, [found[it] for it in OUTCOMES]) for label, found in counts.items()],
        [
            CurrencyRow(
                currency,
                incoming,
                reversible,
                [Money(found[outcome], currency, exponent) for outcome in OUTCOMES],
                Money(found.total(), currency, exponent),
            )
            for (incoming, reversible, currency, exponent), found in in_order
        ],
    )


def axis_of(period: Period) -> Axis:
    if period.days == 1:
        # By the quarter-hour, since a day on which clocks change has an hour twice, or half of one.
        start, end = period.start.astimezone(UTC), period.end.astimezone(UTC)
        quarter = timedelta(seconds=QUARTER_SECONDS)
        starts = [start + number * quarter for number in range((end - start) // quarter)]
        labels = [f"{timezone.localtime(it):%H}:00" for it in starts]
        return Axis("hour", [f"{hour:02}:00" for hour in range(24)], [*starts, end], labels)
    days = [period.first + timedelta(days=number) for number in range(period.days)]
    unit, written = "day", "j M"
    if period.days > MAX_DAILY_COLUMNS:
        unit, written = "week", "j M Y"
        days = [day for day in days if day == period.first or day.weekday() == 0]
    labels = [format_date(day, written) for day in days]
    return Axis(unit, labels, [*map(midnight, days), period.end], labels)
