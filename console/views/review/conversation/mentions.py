"""Which of a write's values are worth finding in a conversation, and which of those are ids."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from approvals.models import Action
from approvals.tools.definition import Tool
from console.views.review.conversation import spellings
from console.views.review.showing.declarations import path_of
from console.views.review.showing.scalars import WORDY
from console.views.review.values import TOP, Place, Reader

_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=$|[T ]\d)")
# One word that has a letter and a digit, five digits or more, or an email address.
_ID = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[!-~]{4,}|\+?\d{5,}|\S+@\S+\.\S+")


@dataclass(frozen=True)
class Mention:
    text: str
    pattern: str
    is_id: bool = False


def mentions_in(action: Action, tool: Tool | None, reader: Reader) -> list[Mention]:
    """Ids first. A field's name decides nothing: only its value, and what its tool declares."""
    reader = reader.for_arguments
    target = path_of(tool, tool.target) if tool and tool.target else None
    choices = set(_choices_in(tool.arguments)) if tool else set()
    found = [Mention(str(action.money), spellings.amount(action.money))] if action.money else []
    for place, value in leaves(action.arguments):
        text = str(value).strip()
        if isinstance(value, bool | None) or not 0 < len(text) <= WORDY:
            continue
        if money := reader.money_at(value, place):
            found.append(Mention(text, spellings.amount(money)))
        elif place.path == target:
            found.append(Mention(text, spellings.token(text), is_id=True))
        elif not isinstance(value, str):
            found += [Mention(text, spellings.number(value))] if len(text) > 1 else []
        elif day := _day_in(text):
            found.append(Mention(text, spellings.day(day)))
        elif _ID.fullmatch(text) and not (
            text in choices or reader.declared.formats.get(place.path)
        ):
            found.append(Mention(text, spellings.token(text), is_id=True))
        # A "yes" in the conversation may answer any question.
        elif len(text) > 3 or (len(text) > 1 and text != text.lower()):
            found.append(Mention(text, spellings.phrase(text)))
    return sorted(dict.fromkeys(found), key=lambda mention: not mention.is_id)


def leaves(value: Any, place: Place = TOP) -> Iterator[tuple[Place, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from leaves(inner, place.inside(value, name))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, place)
    else:
        yield place, value


def _day_in(text: str) -> date | None:
    with suppress(ValueError):
        if found := _DAY.match(text):
            return date.fromisoformat(found[0])
    return None


def _choices_in(schema: Any) -> Iterator[str]:
    """What a schema offers needs no other source."""
    for place, value in leaves(schema):
        if isinstance(value, str) and place.path[-1:] in (("enum",), ("const",)):
            yield value
