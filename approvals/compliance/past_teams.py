"""Teams, confined queues and cover at the time of each approval, by the log alone.

Like `past_authority`, it shares no code with what enforces them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations

from approvals.compliance.effects import Effect, people_of
from approvals.compliance.past_authority import AccessHistory
from approvals.models import Event

# A period is kept by the database's clock, and an event's time by its writer's.
_CLOCK_GAP = timedelta(minutes=1)


@dataclass
class PastCover:
    absent: str
    deputy: str
    starts_at: datetime
    ends_at: datetime
    # The ids of the events that named it and that ended it early.
    named_in: int
    ended_in: int | None = None

    def allowed(self, approval: Event) -> bool:
        return (
            [self.deputy, self.absent] == people_of(approval)
            and self.named_in < approval.id < (self.ended_in or approval.id + 1)
            and self.starts_at - _CLOCK_GAP <= approval.at < self.ends_at + _CLOCK_GAP
        )


def past_covers(until: datetime | None = None) -> list[PastCover]:
    events = Event.objects.filter(type__in=["cover.named", "cover.ended"])
    covers: dict[int, PastCover] = {}
    for event in (events.filter(at__lt=until) if until else events).order_by("id"):
        detail = event.detail
        if event.type == "cover.named":
            since, end = (datetime.fromisoformat(detail[at]) for at in ("starts_at", "ends_at"))
            covers[detail["cover"]] = PastCover(event.actor, detail["deputy"], since, end, event.id)
        elif detail["cover"] in covers:
            covers[detail["cover"]].ended_in = event.id
    return list(covers.values())


def covers_at(moment: datetime) -> list[PastCover]:
    covers = past_covers(moment)
    return [one for one in covers if not one.ended_in and one.starts_at <= moment < one.ends_at]


def team_faults(
    effect: Effect, history: AccessHistory, covers: Sequence[PastCover]
) -> Iterator[tuple[str, str]]:
    theirs = []
    for approval in effect.approvals:
        holder = people_of(approval)[-1]
        standing = history.person(holder, approval.id)
        theirs.append(set(standing.teams if standing else ()))
        confined_to = history.teams_of_queue(effect.queue, approval.id)
        if confined_to and theirs[-1].isdisjoint(confined_to):
            yield "teams", f"{holder} was in no team of its queue, {effect.queue}."
        if holder != approval.actor and not any(cover.allowed(approval) for cover in covers):
            yield "cover", f"The log shows no cover of {approval.actor} for {holder} at the time."
    if short := _short_of_people(sorted(effect.required_teams), theirs):
        each = "a different approver from each of" if len(short) > 1 else "an approver from"
        yield "teams", f"It lacked {each} {', '.join(short)}."
    named = [name for approval in effect.approvals for name in people_of(approval)]
    if len(named) > len(effect.approvals):
        for name in sorted({name for name in named if named.count(name) > 1}):
            yield "cover", f"{name} counted more than once."


def _short_of_people(teams: list[str], approvers: list[set[str]]) -> tuple[str, ...]:
    """Each team can have its own approver unless some teams together have too few."""
    for size in range(1, min(len(teams), len(approvers) + 1) + 1):
        for some in combinations(teams, size):
            if sum(not theirs.isdisjoint(some) for theirs in approvers) < size:
                return some
    return ()
