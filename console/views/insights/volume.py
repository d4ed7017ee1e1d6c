"""How many actions were staged in a period, for how much money, and what became of them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Case, Count, F, OuterRef, QuerySet, Subquery, Sum, When
from django.db.models.functions import ExtractHour, TruncDate
from django.utils.dateformat import format as format_date

from approvals.models import Action
from approvals.values.money import Money
from approvals.values.states import IN_FLIGHT, WAITING, Effect, State
from console.views.insights.period import Period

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


def _after_amending(column: str) -> Case:
    """An amended action counts once, when its agent staged it, and as its last amendment stands."""
    revisions = Action.objects.filter(
        target=OuterRef("target"), agent=OuterRef("agent"), id__startswith=OuterRef("id")
    )
    last = revisions.exclude(state=State.SUPERSEDED).values(column)[:1]
    return Case(When(state=State.SUPERSEDED, then=Subquery(last)), default=F(column))


def volume(actions: QuerySet[Action], period: Period) -> Volume:
    by_hour = period.days == 1
    rows = (
        actions.filter(amends=None)
        .annotate(last_state=_after_amending("state"), last_amount=_after_amending("amount"))
        .filter(last_state__in=list(_OUTCOME_OF))
        .annotate(slot=ExtractHour("created_at") if by_hour else TruncDate("created_at"))
        .values_list("slot", "last_state", "currency", "exponent", "effect", "incoming")
        .annotate(Count("id"), Sum("last_amount"))
    )
    unit, labels = _labels(period)
    counts: dict[str, Counter[Ending]] = {label: Counter() for label in labels.values()}
    sums: dict[tuple[bool, bool, str, int], Counter[Ending]] = defaultdict(Counter)
    busiest: Counter[tuple[bool, bool, str, int]] = Counter()
    for slot, state, currency, exponent, effect, incoming, count, amount in rows:
        counts[labels[slot]][_OUTCOME_OF[state]] += count
        if amount and exponent is not None:
            key = incoming, not incoming and effect == Effect.REVERSIBLE, currency, exponent
            sums[key][_OUTCOME_OF[state]] += int(amount)
            busiest[key] += count
    in_order = sorted(sums.items(), key=lambda it: (it[0][:2], -busiest[it[0]], it[0]))
    return Volume(
        unit,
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


def _labels(period: Period) -> tuple[str, dict[int | date, str]]:
    """The unit of the chart, and the label of the column that each hour or day falls in."""
    if period.days == 1:
        return "hour", {hour: f"{hour:02}:00" for hour in range(24)}
    days = [period.first + timedelta(days=number) for number in range(period.days)]
    if period.days <= MAX_DAILY_COLUMNS:
        return "day", {day: format_date(day, "j M") for day in days}
    return "week", {
        day: format_date(max(day - timedelta(days=day.weekday()), period.first), "j M Y")
        for day in days
    }
