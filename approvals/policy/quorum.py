"""One approver from each team, all different people.

Someone in two teams can count for either, so the teams are matched to the approvers afresh each
time. The order in which people approve never matters.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from approvals.models import Action, Approval
from approvals.values.teams import in_words

Teams = Collection[str]


@dataclass(frozen=True)
class Quorum:
    # How many approvals it needs in all, which is never less than the number of teams.
    size: int
    teams: Sequence[str]
    # The teams of each approver so far.
    approvers: Sequence[Teams] = ()

    @classmethod
    def of(cls, action: Action, approvers: Iterable[Teams] = ()) -> "Quorum":
        return cls(action.approvals_needed, action.required_teams, tuple(approvers))

    def joined_by(self, *more: Teams) -> "Quorum":
        return replace(self, approvers=(*self.approvers, *more))

    @cached_property
    def teams_missing(self) -> int:
        counted_for: dict[str, int] = {}

        def place(approver: int, tried: set[str]) -> bool:
            """Find them a team, moving whoever has it to another of theirs if need be."""
            for team in self.teams:
                if team in self.approvers[approver] and team not in tried:
                    tried.add(team)
                    if team not in counted_for or place(counted_for[team], tried):
                        counted_for[team] = approver
                        return True
            return False

        for approver in range(len(self.approvers)):
            place(approver, set())
        return len(self.teams) - len(counted_for)

    @cached_property
    def open_teams(self) -> list[str]:
        """Those from which one more approver would help. There may be more than are missing."""
        missing = self.teams_missing
        return [team for team in self.teams if self.joined_by([team]).teams_missing < missing]

    @property
    def is_met(self) -> bool:
        return len(self.approvers) >= self.size and not self.teams_missing

    def has_room_for(self, teams: Teams) -> bool:
        """A place that a team still needs is never given to anyone else."""
        if not self.teams_missing or self.size - len(self.approvers) > self.teams_missing:
            return True
        return any(team in teams for team in self.open_teams)

    @property
    def still_needed(self) -> str:
        """Such as "someone in finance and someone in legal". Empty once every team has approved."""
        missing, teams = self.teams_missing, self.open_teams
        if missing == len(teams):
            return in_words(f"someone in {team}" for team in teams)
        if missing == 1:
            return f"someone in {in_words(teams, 'or')}"
        return f"{missing} more people, each for a different one of {in_words(teams)}"


def teams_counted(approval: Approval) -> set[str]:
    """Those that its giver was in at the time, and still is."""
    return {*approval.teams} & {*(approval.on_behalf_of or approval.person).teams}


def out_of_place(action: Action, approvals: Iterable[Approval]) -> list[Approval]:
    """Those that hold a place which a team needs. Without them, enough approvals is every team."""
    quorum, misfits = Quorum.of(action), []
    for approval in approvals if action.required_teams else ():
        if quorum.has_room_for(teams := teams_counted(approval)):
            quorum = quorum.joined_by(teams)
        else:
            misfits.append(approval)
    return misfits
