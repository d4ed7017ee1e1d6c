"""What a write changes: each argument against the fact that it replaces, and then the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from approvals.models import Action
from approvals.tools.facts import known_in
from approvals.tools.formats import Path, Replaced
from approvals.values.paths import Step, follow, replaced, steps_to
from console.views.review.showing.comparison import Comparison
from console.views.review.showing.differences import same
from console.views.review.showing.scalars import is_long


@dataclass
class Change(Comparison):
    action: Action

    # The labels of arguments that replace a fact which is not there.
    uncompared: list[str] = field(init=False, default_factory=list)
    # The bulky facts that are shown here in full.
    shown_facts: set[Path] = field(init=False, default_factory=set)

    def __post_init__(self) -> None:
        self._rest = arguments = self.action.arguments
        for steps, what, is_declared in self._replacements():
            after = self._side(arguments, steps, self.reader.for_arguments)
            found = steps_to(self.facts, what.fact) or steps_to(self.facts, what.path)
            if not found:
                self.uncompared.append(self.reader.label(after.place.path))
                continue
            before = self._side(self.facts, found, self.reader)
            if is_declared or not same(before.value, after.value) or _is_bulky(after.value):
                self._compare((self.reader.label(after.place.path),), before, after, what.key)
                self._rest = _without(self._rest, steps)
                self.shown_facts |= {before.place.path} if _is_bulky(before.value) else set()

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Once it has ended, the last facts may already hold its own effect."""
        action = self.action
        return known_in(action.facts if action.is_open else action.staged_facts)

    @property
    def is_wide(self) -> bool:
        arguments = self.action.arguments.values()
        return bool(self.lists or self.texts) or any(map(_is_bulky, arguments))

    @cached_property
    def rest(self) -> list[tuple[str, str]]:
        """The arguments that are compared with nothing, and all else that is approved with them."""
        action, given = self.action, self.action.arguments
        pinned = {k: v for k, v in action.pinned.items() if k not in given or given[k] != v}
        recipient = {"sent_to": action.recipient} if action.recipient else {}
        return [
            *self.reader.for_arguments.pairs(self._rest),
            *self.reader.pairs(pinned),
            *self.reader.pairs(recipient),
        ]

    @cached_property
    def arguments(self) -> list[tuple[str, str]]:
        return self.reader.for_arguments.pairs(self.action.arguments)

    def _replacements(self) -> Iterator[tuple[list[Step], Replaced, bool]]:
        """Those that the tool declares, and then each fact that has an argument's very name."""
        tool, arguments = self.tool, self.action.arguments
        declared = [(tool.steps_to(path), to) for path, to in tool.replaces.items()] if tool else []
        yield from ((steps, to, True) for steps, to in declared if _has(arguments, steps))
        taken: set[Step | None] = {steps[0] for steps, _ in declared}
        if tool:
            # The amount and the target never change, and a read gives a whole record.
            taken |= {tool.target, *(tool.money.paths if tool.money else ())}
            taken |= {name for name, fact in tool.facts.items() if fact.read}
        for name in self.reader.declared.in_order(arguments, ()):
            if name in self.facts and name not in taken:
                yield [name], Replaced.model_construct(fact=name), False


def _is_bulky(value: Any) -> bool:
    return (
        is_long(value) if isinstance(value, str) else isinstance(value, dict | list) and bool(value)
    )


def _has(values: dict[str, Any], steps: list[Step]) -> bool:
    holder = follow(values, steps[:-1])
    return isinstance(holder, dict) and steps[-1] in holder


def _without(values: dict[str, Any], steps: list[Step]) -> dict[str, Any]:
    """Also without an object that this leaves empty."""
    if not _has(values, steps):
        return values
    left = {name: item for name, item in follow(values, steps[:-1]).items() if name != steps[-1]}
    if left or len(steps) == 1:
        return dict(replaced(values, steps[:-1], left))
    return _without(values, steps[:-1])
