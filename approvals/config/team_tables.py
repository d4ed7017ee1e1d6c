"""The `teams` key of a rule, and the `[queues.NAME]` tables that confine queues to teams."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictBool

from approvals.values.errors import Invalid
from approvals.values.teams import team_name

# As many as a rule's `approvals`.
MAX_TEAMS_OF_A_RULE = 10


def _teams(written: Any) -> list[str]:
    names = [written] if isinstance(written, str) else written
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise ValueError('name one team or more, like ["support", "finance"]')
    try:
        teams = [team_name(name) for name in names]
    except Invalid as refusal:
        raise ValueError(refusal.message.rstrip(".")) from None
    if twice := next((team for team in teams if teams.count(team) > 1), None):
        raise ValueError(f"{twice} is listed twice: keep one, and use approvals for more people")
    return teams


Teams = Annotated[tuple[str, ...], BeforeValidator(_teams)]


class QueueTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    teams: Teams
    # No rule fills it any more, and what it holds stays hidden.
    retired: StrictBool = False


def queue_key(name: str) -> str:
    """Rules that spell a queue in another letter case must not slip past its table."""
    return " ".join(name.casefold().split())


def queue_problems(
    tables: Mapping[str, QueueTable], named: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """A misspelt table would leave the real queue open to everyone."""
    keys, filled = [queue_key(name) for name in tables], [queue_key(name) for name in named]
    for (name, table), key in zip(tables.items(), keys, strict=True):
        if not key or keys.count(key) > 1:
            yield f"queues.{name}", "give each queue one table, under its name"
        elif key not in filled and not table.retired:
            alike = get_close_matches(key, filled, n=1)
            fix = f"did you mean {named[filled.index(alike[0])]}? Otherwise " if alike else ""
            fix += "add it to a rule, or write retired = true if it only holds past actions"
            yield f"queues.{name}", f"no rule names this queue: {fix}"
