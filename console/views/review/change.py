"""What a write changes: each argument against the fact that it replaces, and then the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from django.utils.html import format_html_join

from approvals.models import Action
from approvals.tools.definition import Tool
from approvals.tools.facts import known_in
from approvals.tools.formats import Path, Replaced
from approvals.values.paths import Step, follow, replaced, steps_to
from console.views.review.showing.declarations import paths_in
from console.views.review.showing.differences import ABSENT, Mark, Pair, same
from console.views.review.showing.list_change import (
    NOT_GIVEN,
    ListChange,
    Side,
    list_change,
    told_apart,
)
from console.views.review.showing.scalars import is_long, muted
from console.views.review.showing.text_change import TextChange, text_change
from console.views.review.values import Place, Reader

MAX_UNFOLDED_FIELDS = 3


class FieldChange(NamedTuple):
    # From the argument down to the field, if the argument is an object.
    labels: tuple[str, ...]
    before: str
    after: str
    # None if the write does not give the field, since only the provider knows what that does.
    mark: Mark | None


@dataclass
class Change:
    action: Action
    # As it was at staging.
    tool: Tool | None
    reader: Reader

    fields: list[FieldChange] = field(init=False, default_factory=list)
    lists: list[ListChange] = field(init=False, default_factory=list)
    texts: list[TextChange] = field(init=False, default_factory=list)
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

    @cached_property
    def _is_quiet(self) -> bool:
        """Whether too many fields stay as they are to list them beside those that change."""
        quiet = [each for each in self.fields if each.mark in (Mark.UNCHANGED, None)]
        return len(quiet) > MAX_UNFOLDED_FIELDS

    @property
    def unfolded_fields(self) -> list[FieldChange]:
        folded = (Mark.UNCHANGED, None) if self._is_quiet else ()
        return [each for each in self.fields if each.mark not in folded]

    @property
    def folded_fields(self) -> list[tuple[str, list[FieldChange]]]:
        groups = (("unchanged", Mark.UNCHANGED), ("that the write does not give", None))
        found = [(words, [f for f in self.fields if f.mark == mark]) for words, mark in groups]
        return [(words, fields) for words, fields in found if fields and self._is_quiet]

    @property
    def compares(self) -> bool:
        return bool(self.fields or self.lists or self.texts)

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

    def _side(self, values: dict[str, Any], steps: list[Step], reader: Reader) -> Side:
        place = Place()
        for depth, step in enumerate(steps):
            if isinstance(step, str):
                place = place.inside(follow(values, steps[:depth]), step)
        return Side(follow(values, steps), reader, place)

    def _compare(
        self, labels: tuple[str, ...], before: Side, after: Side, key: tuple[str, ...] = ()
    ) -> None:
        old, new, path = before.value, after.value, after.place.path
        format = self.reader.declared.formats.get(path)
        if isinstance(old, dict) and isinstance(new, dict) and (old or new):
            for name in self.reader.declared.in_order(old | new, path):
                sides = (
                    Side(value.get(name, ABSENT), reader, place.inside(value, name))
                    for value, reader, place in (before, after)
                )
                self._compare((*labels, self.reader.label((*path, name))), *sides)  # type: ignore[arg-type]
        elif isinstance(new, list) and (isinstance(old, list) or (old is None and new)):
            fields = {inner[-1] for inner in self._declared_paths if inner[:-1] == path}
            self.lists.append(list_change(_joined(labels), before, after, key, fields))
        elif _is_text(old, new, is_declared=format in ("text", "code")):
            is_code = format == "code"
            self.texts.append(text_change(_joined(labels), old or "", new, is_code=is_code))
        else:
            self.fields.append(_field_change(labels, before, after))

    @cached_property
    def _declared_paths(self) -> set[Path]:
        return set(paths_in(self.tool.arguments)) if self.tool else set()


def _field_change(labels: tuple[str, ...], before: Side, after: Side) -> FieldChange:
    if after.value is ABSENT:
        return FieldChange(labels, before.shown, NOT_GIVEN, None)
    if before.value is ABSENT:
        return FieldChange(labels, muted("Not set"), after.shown, Mark.ADDED)
    values, shown = Pair(before.value, after.value), Pair(before.shown, after.shown)
    if same(*values):
        return FieldChange(labels, *shown, Mark.UNCHANGED)
    return FieldChange(labels, *told_apart(values, shown), Mark.CHANGED)


def _is_text(old: Any, new: Any, *, is_declared: bool) -> bool:
    if not isinstance(new, str) or not isinstance(old, str | None) or not (old or new):
        return False
    return is_declared or is_long(new) or is_long(old or "")


def _is_bulky(value: Any) -> bool:
    return (
        is_long(value) if isinstance(value, str) else isinstance(value, dict | list) and bool(value)
    )


def _joined(labels: tuple[str, ...]) -> str:
    return format_html_join(" \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ", "{}", zip(labels))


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
