"""What the hourly run lists: the time since the last run, and the moments of its loose ends."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from approvals.connectors.protocol import Connector, ProviderEffect
from approvals.models import Attempt
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.reconciliation.comparison import CLOCK_MARGIN, PERIOD, Comparison
from approvals.values.redaction import storable_text
from approvals.values.states import State

MAX_FINDINGS = 20
# Each is a call to the provider. With more, the whole list is read instead.
MAX_PERIODS = 50

Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class LooseEnds:
    """The newest findings to explain, and calls with no clear answer that have since succeeded."""

    periods: list[Period]
    references: set[str]
    action_ids: set[str]
    # Of those, the actions that no list has confirmed yet.
    settled: set[str]

    @classmethod
    def before(cls, comparison: Comparison) -> Self:
        earlier = (comparison.until - PERIOD, comparison.since)
        findings = list(
            comparison.standing()
            .filter(UNEXPLAINED, happened_at__range=earlier)
            .exclude(kind=Finding.Kind.REPEATED)
            .order_by("-id")[:MAX_FINDINGS]
        )
        unclear = Attempt.objects.filter(
            outcome=Attempt.Outcome.UNKNOWN,
            action__connector=comparison.connector,
            action__tool=comparison.tool,
            action__state=State.SUCCEEDED,
            action__finished_at__gte=comparison.since,
            action__first_sent_at__range=earlier,
        )
        settled = set(unclear.values_list("action_id", flat=True))
        ids = settled | {finding.action_id for finding in findings if finding.action_id}
        calls = Attempt.objects.filter(action_id__in=ids).values_list("sent_at", flat=True)
        moments = filter(None, [*calls, *(finding.happened_at for finding in findings)])
        return cls(_around(moments), {finding.subject for finding in findings}, ids, settled)

    def listed_by(self, connector: Connector, tool: str) -> Iterator[ProviderEffect]:
        """Without their neighbours, of which these periods may show only a part."""
        for since, until in self.periods:
            for effect in connector.effects(tool, since, until):
                reference = storable_text(effect.reference)
                if reference in self.references or effect.action_id in self.action_ids:
                    yield effect

    def need_the_whole_list(self, comparison: Comparison) -> bool:
        """A part of the list cannot say how often an action was paid, or that it never was."""
        return (
            comparison.paid_earlier_too
            or any(found.kind == Finding.Kind.REPEATED for found in comparison.findings.values())
            or not self.settled <= comparison.examined
        )


def leave_repeats_standing(comparison: Comparison) -> None:
    """One effect of several, seen alone, looks right."""
    seen = comparison.standing().filter(kind=Finding.Kind.REPEATED, subject__in=comparison.seen)
    for subject in seen.values_list("subject", flat=True):
        comparison.examined.discard(subject)
        comparison.findings.pop(subject, None)


def _around(moments: Iterable[datetime]) -> list[Period]:
    periods: list[Period] = []
    for moment in sorted(moments):
        since = moment - CLOCK_MARGIN
        if periods and since <= periods[-1][1]:
            since, _ = periods.pop()
        periods.append((since, moment + CLOCK_MARGIN))
    return periods
