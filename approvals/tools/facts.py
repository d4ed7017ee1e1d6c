"""What a tool declares of its facts, and how those that could not be read are kept."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

# Among an action's facts: the cause by name, for each that could not be read. A cause may quote
# the upstream, so it is logged and erased with the facts.
MISSING = "_missing"

# For all of one action's facts together.
MAX_FACTS_TIME = timedelta(seconds=30)
MAX_FACTS_BYTES = 256 * 1024
MAX_ITEMS_READ = 50


@dataclass(frozen=True)
class Fact:
    """The result of a read, or a `value` that is worked out. Every text but `read` is CEL."""

    read: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)
    # A list. The read is made for each `item` of it, and the fact is the list of the results.
    each: str = ""
    # "There is no such record" is an answer, and the fact is then null.
    optional: bool = False
    value: str = ""

    @property
    def expressions(self) -> list[str]:
        return [source for source in (self.each, *self.arguments.values(), self.value) if source]


@dataclass(frozen=True)
class Follow:
    """The read that tells how a `submitted` write ended."""

    read: str
    arguments: Mapping[str, str]
    succeeded_when: str
    failed_when: str = ""


def missing_from(facts: Mapping[str, Any]) -> dict[str, str]:
    return dict(facts.get(MISSING) or {})


def known_in(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if name != MISSING}
