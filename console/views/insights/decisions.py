"""How long agents' requests waited for people, and how each agent's fared."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.rollups.reading import Tallies
from approvals.values.states import State

# The upper end of each band, but for the last, which has none. A band must end where one of the
# steps does in which `rollups.counting` tallies waits.
BANDS = {
    "Under 1 min": timedelta(minutes=1),
    "1 to 5 min": timedelta(minutes=5),
    "5 to 15 min": timedelta(minutes=15),
    "15 to 60 min": timedelta(hours=1),
    "1 to 4 hours": timedelta(hours=4),
    "4 to 24 hours": timedelta(days=1),
}
LONGEST_BAND = "Over a day"


@dataclass(frozen=True)
class Waits:
    median: timedelta | None
    ninth_decile: timedelta | None
    bands: dict[str, int]


def waits(tallies: Tallies) -> Waits:
    bands = dict.fromkeys([*BANDS, LONGEST_BAND], 0)
    for seconds, count in tallies.lengths("wait")[""].items():
        fitting = (name for name, end in BANDS.items() if seconds < end.total_seconds())
        bands[next(fitting, LONGEST_BAND)] += count
    found = tallies.percentiles("wait", 0.5, 0.9)
    return Waits(found.get(("", 0.5)), found.get(("", 0.9)), bands)


@dataclass
class AgentRecord:
    name: str
    staged: int = 0
    approved: int = 0
    amended: int = 0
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


def agent_records(tallies: Tallies) -> list[AgentRecord]:
    """The busiest first."""
    records: dict[str, AgentRecord] = {}
    for (agent, state, code, decided), staged, _ in tallies.totals("agent"):
        record = records.setdefault(agent, AgentRecord(agent))
        record.staged += staged
        if state == State.REJECTED:
            record.reasons[REJECT_REASONS.get(code, REJECT_REASONS["other"])] += staged
        elif state == State.SUPERSEDED:
            record.amended += staged
        elif decided == "true":
            record.approved += staged
    return sorted(records.values(), key=lambda record: (-record.staged, record.name))
