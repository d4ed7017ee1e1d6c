"""Read a tool's declared facts, in the order written, within one bound on time and size."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone
from pydantic_core import to_jsonable_python

from approvals.config.expressions import NotEvaluable, facts_used, value_of
from approvals.connectors.deadline import seconds_left
from approvals.connectors.protocol import Refused, Unavailable
from approvals.tools.definition import Tool
from approvals.tools.facts import MAX_FACTS_BYTES, MAX_FACTS_TIME, MAX_ITEMS_READ, MISSING, Fact
from approvals.values.redaction import excerpt, redact_text

MAX_CAUSE_CHARACTERS = 300

# Takes a read's name, its arguments and the customer. Raises `Refused` or `Unavailable`.
Read = Callable[[str, dict[str, Any], str], Any]


@dataclass(frozen=True)
class Gap:
    """Why a fact is missing."""

    cause: str
    # No usable answer came, so asking again may help.
    may_pass: bool = False
    # The upstream says that there is no such record.
    not_found: bool = False


def variables_for(
    tool: Tool,
    arguments: Mapping[str, Any],
    facts: Mapping[str, Any],
    customer: str | None,
    thread: str = "",
) -> dict[str, Any]:
    return {
        "tool": tool.name,
        "arguments": arguments,
        "facts": facts,
        "customer": customer or "",
        "thread": thread,
        "now": timezone.now(),
    }


def arguments_from(sources: Mapping[str, str], variables: dict[str, Any]) -> dict[str, Any]:
    """A read's arguments by its `with`. One that gives null is left out."""
    values = {name: _as_json(value_of(source, variables)) for name, source in sources.items()}
    return {name: value for name, value in values.items() if value is not None}


def with_sources(tool: Tool, names: Collection[str]) -> set[str]:
    """Those of these facts that the tool declares, and all that they are worked out from."""
    found = set(names) & set(tool.facts)
    for name, fact in reversed(list(tool.facts.items())):
        if name in found:
            found |= facts_used(*fact.expressions) & set(tool.facts)
    return found


@dataclass
class Gathering:
    """One reading of a tool's facts. Use it inside `within(MAX_FACTS_TIME)`."""

    tool: Tool
    arguments: dict[str, Any]
    customer: str
    read: Read
    # It starts with the connector's own.
    found: dict[str, Any] = field(default_factory=dict)
    gaps: dict[str, Gap] = field(default_factory=dict)
    thread: str = ""

    @property
    def facts(self) -> dict[str, Any]:
        causes = {name: gap.cause for name, gap in self.gaps.items()}
        return self.found | ({MISSING: causes} if causes else {})

    @property
    def variables(self) -> dict[str, Any]:
        return variables_for(self.tool, self.arguments, self.facts, self.customer, self.thread)

    def gather(self, names: Collection[str]) -> None:
        for name, fact in self.tool.facts.items():
            if name in names and name not in self.found and name not in self.gaps:
                self._add(name, fact)

    def first_gap(self, names: Collection[str]) -> tuple[str, Gap] | None:
        """Of these facts and their sources, the first that is missing, which explains the rest."""
        among = with_sources(self.tool, names)
        return next(((n, self.gaps[n]) for n in self.tool.facts if n in among & {*self.gaps}), None)

    def _add(self, name: str, fact: Fact) -> None:
        try:
            self.found[name] = self._within_size(self._value(fact))
        except NotEvaluable as error:
            source = self.first_gap(facts_used(*fact.expressions))
            cause = f"It could not be worked out: {error}"
            self.gaps[name] = Gap(_cause(cause), may_pass=bool(source and source[1].may_pass))
        except Refused as refusal:
            self.gaps[name] = Gap(_cause(refusal), not_found=refusal.code == "not_found")
        except Unavailable as error:
            cause = f"Asking {fact.read} failed: {error}"
            self.gaps[name] = Gap(_cause(cause), may_pass=True)

    def _value(self, fact: Fact) -> Any:
        variables = self.variables
        if fact.value:
            return _as_json(value_of(fact.value, variables))
        if not fact.each:
            return self._result(fact, arguments_from(fact.arguments, variables))
        items = value_of(fact.each, variables)
        if not isinstance(items, list):
            raise NotEvaluable("each did not give a list")
        if len(items) > MAX_ITEMS_READ:
            raise NotEvaluable(f"each gave {len(items):,} items, and {MAX_ITEMS_READ} is the most")
        # All or nothing: a rule would take a list with a hole in it for the whole truth.
        results: list[Any] = []
        for item in items:
            arguments = arguments_from(fact.arguments, variables | {"item": item})
            results.append(self._result(fact, arguments))
            self._within_size(results)
        return results

    def _result(self, fact: Fact, arguments: dict[str, Any]) -> Any:
        try:
            seconds_left()
            return self.read(fact.read, arguments, self.customer)
        except TimeoutError:
            seconds = MAX_FACTS_TIME.total_seconds()
            raise Unavailable(f"the {seconds:g} seconds for reading facts ran out") from None
        except Refused as refusal:
            if fact.optional and refusal.code == "not_found":
                return None
            raise

    def _within_size(self, value: Any) -> Any:
        if len(json.dumps([self.found, value])) > MAX_FACTS_BYTES:
            most = MAX_FACTS_BYTES // 1024
            raise Refused("too_large", f"With it, the facts would be larger than {most} KB.")
        return value


def _as_json(value: Any) -> Any:
    """CEL also has times, durations and bytes."""
    try:
        return to_jsonable_python(value)
    except ValueError:
        raise NotEvaluable("it gave a value that JSON cannot hold") from None


def _cause(words: object) -> str:
    return redact_text(excerpt(str(words), MAX_CAUSE_CHARACTERS)).rstrip(".") + "."
