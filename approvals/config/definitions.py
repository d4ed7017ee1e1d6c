"""What a pin covers, and how one definition of an operation differs from another."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import unified_diff
from itertools import islice
from typing import Any

from approvals.config.resolved import Config
from approvals.connectors.protocol import Operation
from approvals.tools.definition import Tool
from approvals.values.visible import visible

MAX_DIFFERENCE_LINES = 400


def by_name(operations: Iterable[Operation]) -> dict[str, Operation]:
    found: dict[str, Operation] = {}
    for one in operations:
        if found.setdefault(one.name, one) != one:
            found[one.name] = replace(one, unusable="it is listed twice, with two definitions")
    return found


def fingerprint(operation: Operation) -> str:
    """The pin: all that the upstream says of it, whatever the order of keys and choices."""
    return hashlib.sha256(json.dumps(_in_order(operation), sort_keys=True).encode()).hexdigest()


def is_same(one: Operation, other: Operation | None) -> bool:
    return other is not None and (one == other or fingerprint(one) == fingerprint(other))


def pins_of(config: Config) -> dict[str, str]:
    return {name: fingerprint(t.operation) for name, t in config.tools.items() if t.operation}


def _in_order(operation: Operation) -> dict[str, Any]:
    return dict(json.loads(json.dumps(vars(operation)), object_hook=_with_sorted_sets))


def _with_sorted_sets(table: dict[str, Any]) -> dict[str, Any]:
    """Servers often build these lists from sets, whose order changes with each restart."""
    for keyword in ("required", "enum"):
        if isinstance(table.get(keyword), list):
            table[keyword].sort(key=repr)
    return table


@dataclass(frozen=True)
class Change:
    tool: str
    connector: str
    before: Operation
    # None if the upstream no longer offers it.
    after: Operation | None

    @property
    def texts(self) -> tuple[str, str]:
        """Both definitions for a person to read, with hidden characters spelled out."""
        return as_text(self.before), as_text(self.after) if self.after else ""

    def difference(self) -> list[str]:
        """As a unified diff. A very long one says how much is left out."""
        before, after = (text.splitlines() for text in self.texts)
        lines = [*islice(unified_diff(before, after, lineterm=""), 2, None)]
        rest = len(lines) - MAX_DIFFERENCE_LINES
        return [*lines[:MAX_DIFFERENCE_LINES], f"… and {rest:,} more lines"] if rest > 0 else lines


def changes_between(old: Config, new: Config) -> Iterator[Change]:
    """Renaming a tool or its connector does not hide that its operation has changed."""
    accepted = {_source(tool): tool.operation for tool in old.tools.values() if tool.operation}
    for name, tool in new.tools.items():
        if tool.operation is None:
            continue
        before = old.tools[name].operation if name in old.tools else None
        if before is None or before.name != tool.operation.name:
            before = accepted.get(_source(tool))
        if before and not is_same(before, tool.operation):
            yield Change(name, _source(tool)[0], before, tool.operation)


def pinned_as_of(new: Config, old: Config, number: int) -> Config:
    """Note on each tool since which version it has had the definition that it has."""

    def dated(tool: Tool) -> Tool:
        earlier = old.tools.get(tool.name)
        if tool.operation is None:
            return tool
        if earlier and is_same(tool.operation, earlier.operation):
            return replace(tool, pinned_in=earlier.pinned_in)
        return replace(tool, pinned_in=number)

    return replace(new, tools={name: dated(tool) for name, tool in new.tools.items()})


def _source(tool: Tool) -> tuple[str, str]:
    return min(tool.routes.values()), tool.operation.name if tool.operation else ""


def as_text(operation: Operation) -> str:
    parts = _in_order(operation)
    lines = ["description:", *(f"  {line}" for line in parts.pop("description").split("\n"))]
    for name, part in parts.items():
        if part:
            text = json.dumps(part, indent=2, sort_keys=True, ensure_ascii=False)
            lines += f"{name}: {text}".split("\n")
    return "\n".join(map(visible, lines))
