"""What a tool has said about each of its values: the format, the label and the order."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Self

from approvals.tools.definition import Tool
from approvals.tools.formats import ANY_NAME, Format, MoneyFormat, Path, Value, formats_in


@dataclass(frozen=True)
class ByPath(Generic[Value]):
    entries: Mapping[Path, Value] = field(default_factory=dict)

    @cached_property
    def _patterns(self) -> list[Path]:
        return [path for path in self.entries if ANY_NAME in path]

    def get(self, path: Path) -> Value | None:
        if path in self.entries:
            return self.entries[path]
        for pattern in self._patterns:
            names = zip(pattern, path, strict=True)
            if len(pattern) == len(path) and all(a in (b, ANY_NAME) for a, b in names):
                return self.entries[pattern]
        return None

    def moved(self, source: Path, to: Path) -> dict[Path, Value]:
        """The entries at and below `source`, as they would stand at `to`."""
        return {
            to + path[len(source) :]: value
            for path, value in self.entries.items()
            if path[: len(source)] == source
        }


@dataclass(frozen=True)
class Declarations:
    formats: ByPath[Format] = field(default_factory=ByPath)
    labels: ByPath[str] = field(default_factory=ByPath)
    # PostgreSQL keeps no order of keys, so fields follow the schema, or else the labels.
    positions: ByPath[int] = field(default_factory=ByPath)

    @classmethod
    def of(cls, tool: Tool, tools: Mapping[str, Tool]) -> Self:
        """A fact reads as its read does, and an argument as the fact that it replaces."""
        formats = dict(formats_in([tool.arguments, tool.result]))
        if money := tool.money:
            formats[path_of(tool, money.amount)] = MoneyFormat.model_construct(
                unit=money.unit,
                currency=money.currency.rpartition(".")[2],
                fixed_currency=money.fixed_currency,
            )
        formats |= {path_of(tool, dotted): how for dotted, how in tool.formats.items()}
        labels = {path_of(tool, dotted): label for dotted, label in tool.labels.items()}
        order = dict.fromkeys([*paths_in(tool.arguments), *labels, *paths_in(tool.result)])
        positions = {path: position for position, path in enumerate(order)}
        declared = cls(ByPath(formats), ByPath(labels), ByPath(positions))
        for name, fact in tool.facts.items():
            if read := tools.get(fact.read):
                declared = declared.borrowing(cls.of(read, {}), (), (name,))
        for dotted, replaced in tool.replaces.items():
            paths = path_of(tool, dotted), tuple(replaced.path.split("."))
            declared = declared.borrowing(declared, *paths).borrowing(declared, *paths[::-1])
        return declared

    def borrowing(self, other: Self, source: Path, to: Path) -> Self:
        """With what `other` says below `source`, wherever this says nothing below `to`."""
        return type(self)(
            ByPath(other.formats.moved(source, to) | dict(self.formats.entries)),
            ByPath(other.labels.moved(source, to) | dict(self.labels.entries)),
            ByPath(other.positions.moved(source, to) | dict(self.positions.entries)),
        )

    def in_order(self, names: Iterable[str], path: Path) -> list[str]:
        def position(name: str) -> tuple[bool, int]:
            found = self.positions.get((*path, name))
            return found is None, found or 0

        return sorted(names, key=position)


def path_of(tool: Tool, dotted: str) -> Path:
    steps = tool.steps_to(dotted) if tool.takes(dotted) else dotted.split(".")
    return tuple(step for step in steps if isinstance(step, str))


def paths_in(schema: Any, path: Path = ()) -> Iterator[Path]:
    """Of every field that a JSON Schema declares."""
    if isinstance(schema, list):
        for branch in schema:
            yield from paths_in(branch, path)
    elif isinstance(schema, dict):
        for name, inner in schema.get("properties", {}).items():
            yield (*path, name)
            yield from paths_in(inner, (*path, name))
        for keyword in ("items", "prefixItems", "allOf", "anyOf", "oneOf"):
            yield from paths_in(schema.get(keyword), path)
