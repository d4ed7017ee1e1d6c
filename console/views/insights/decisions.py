"""How long agents' requests waited for people, and how each agent's fared."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

from django.db.models import Aggregate, Count, DurationField, F, Q, QuerySet

from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.models import Action
from approvals.values.states import WAITING, State

# The upper end of each band, but for the last, which has none.
BANDS = {
    "Under 1 min": timedelta(minutes=1),
    "1 to 5 min": timedelta(minutes=5),
    "5 to 15 min": timedelta(minutes=15),
    "15 to 60 min": timedelta(hours=1),
    "1 to 4 hours": timedelta(hours=4),
    "4 to 24 hours": timedelta(days=1),
}
LONGEST_BAND = "Over a day"

# Amendments and undos are staged by people, so they say nothing about an agent or the queue.
_FROM_AGENTS = Q(staged_by=None)
DECIDED = Q(decided_by__isnull=False, approvals_needed__gt=0) & ~Q(state__in=WAITING)
# Its `decided_at` is the time of the stop, and no longer that of the approval.
_STOPPED = Q(state=State.CANCELLED, error__contains={"code": "stopped"})


class _Percentile(Aggregate):
    function = "percentile_cont"
    template = "%(function)s(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = DurationField()


@dataclass(frozen=True)
class Waits:
    median: timedelta | None
    ninth_decile: timedelta | None
    bands: dict[str, int]


def waits(actions: QuerySet[Action]) -> Waits:
    under = {
        f"under_{number}": Count("id", filter=Q(waited__lt=end))
        for number, end in enumerate(BANDS.values())
    }
    found = (
        actions.filter(_FROM_AGENTS, DECIDED, ~_STOPPED)
        .annotate(waited=F("decided_at") - F("created_at"))
        .aggregate(
            median=_Percentile("waited", share=0.5),
            ninth_decile=_Percentile("waited", share=0.9),
            all=Count("id"),
            **under,
        )
    )
    running = [0, *(found[name] for name in under), found["all"]]
    counts = [after - before for before, after in pairwise(running)]
    bands = dict(zip([*BANDS, LONGEST_BAND], counts, strict=True))
    return Waits(found["median"], found["ninth_decile"], bands)


@dataclass
class AgentRecord:
    name: str
    staged: int = 0
    approved: int = 0
    amended: int = 0
    with_checks: int = 0
    reasons: Counter[str] = field(default_factory=Counter)

    @property
    def rejected(self) -> int:
        return self.reasons.total()

    @property
    def decided(self) -> int:
        return self.approved + self.amended + self.rejected

    @property
    def rejection_rate(self) -> float | None:
        return self.rejected / self.decided if self.decided else None

    @property
    def commonest_reasons(self) -> list[tuple[str, int]]:
        return sorted(self.reasons.items(), key=lambda item: (-item[1], item[0]))


def agent_records(actions: QuerySet[Action]) -> list[AgentRecord]:
    """The busiest first."""
    rows = (
        actions.filter(_FROM_AGENTS)
        .values_list("agent_id", "state", "reason_code")
        .annotate(staged=Count("id"), decided=Count("id", filter=DECIDED))
        .annotate(with_checks=Count("id", filter=~Q(checks=[])))
    )
    records: dict[str, AgentRecord] = {}
    for agent, state, code, staged, decided, with_checks in rows:
        record = records.setdefault(agent, AgentRecord(agent))
        record.staged += staged
        record.with_checks += with_checks
        if state == State.REJECTED:
            record.reasons[REJECT_REASONS.get(code, REJECT_REASONS["other"])] += staged
        elif state == State.SUPERSEDED:
            record.amended += staged
        else:
            record.approved += decided
    return sorted(records.values(), key=lambda record: (-record.staged, record.name))
