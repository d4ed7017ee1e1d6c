"""Names of teams, as people type and read them."""

import re
import unicodedata
from collections.abc import Iterable

from approvals.values.errors import Invalid

MAX_TEAM_NAME_LENGTH = 48
MAX_TEAMS_OF_A_PERSON = 50

_NAME = re.compile(r"[^\W_][\w &./+'-]*")
_BETWEEN = re.compile(r"[,;\r\n]")


def team_name(typed: str) -> str:
    """Letter case and extra spaces make no other team."""
    name = " ".join(unicodedata.normalize("NFKC", typed).lower().split())
    if len(name) > MAX_TEAM_NAME_LENGTH or not _NAME.fullmatch(name):
        raise Invalid(
            "invalid_team",
            f"{typed[:100]!r} cannot be a team's name. Use up to {MAX_TEAM_NAME_LENGTH} letters, "
            "digits, spaces and & . / + ' - _, starting with a letter or digit.",
        )
    return name


def team_list(typed: Iterable[str]) -> list[str]:
    """Sorted, and each once. One item may hold several, with commas between them."""
    teams = {team_name(part) for item in typed for part in _BETWEEN.split(item) if part.strip()}
    if len(teams) > MAX_TEAMS_OF_A_PERSON:
        raise Invalid("invalid_team", f"Name at most {MAX_TEAMS_OF_A_PERSON} teams.")
    return sorted(teams)


def in_words(names: Iterable[str], last: str = "and") -> str:
    *others, final = [*names] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final
