"""Which parts of a tool's arguments a list of dotted paths lets a person change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from approvals.tools.definition import Tool
from approvals.values.paths import Step


@dataclass(frozen=True)
class Reach:
    """What may change, seen from one place. A path through a list means each of its items."""

    paths: frozenset[tuple[Step, ...]]

    @classmethod
    def of(cls, tool: Tool, dotted: Iterable[str]) -> Self:
        return cls(frozenset(tuple(tool.steps_to(path)) for path in dotted))

    @property
    def is_all(self) -> bool:
        return () in self.paths

    @property
    def is_some(self) -> bool:
        return bool(self.paths)

    def into(self, step: Step) -> Self:
        if self.is_all:
            return self
        named = {path[1:] for path in self.paths if path[0] == step}
        each = {path for path in self.paths if isinstance(step, int) and isinstance(path[0], str)}
        return type(self)(frozenset(named | each))

    def covers(self, steps: Sequence[Step]) -> bool:
        return self.into(steps[0]).covers(steps[1:]) if steps else self.is_all


EVERYTHING = Reach(frozenset({()}))
