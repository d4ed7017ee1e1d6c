"""Values before and after, sorted into fields, lists and long texts."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from django.utils.html import format_html_join

from approvals.tools.definition import Tool
from approvals.tools.formats import Path
from approvals.values.paths import Step, follow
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
class Comparison:
    # As it was at staging.
    tool: Tool | None
    reader: Reader

    fields: list[FieldChange] = field(init=False, default_factory=list)
    lists: list[ListChange] = field(init=False, default_factory=list)
    texts: list[TextChange] = field(init=False, default_factory=list)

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
            fields = self._row_fields(path, old or [])
            self.lists.append(list_change(_joined(labels), before, after, key, fields))
        elif _is_text(old, new, is_declared=format in ("text", "code")):
            is_code = format == "code"
            self.texts.append(text_change(_joined(labels), old or "", new, is_code=is_code))
        else:
            self.fields.append(_field_change(labels, before, after))

    def _row_fields(self, path: Path, old_rows: list[Any]) -> set[str]:
        """Those that count when a new row lacks them. A fact's rows hold more than a write can."""
        return {inner[-1] for inner in self._declared_paths if inner[:-1] == path}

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


def _joined(labels: tuple[str, ...]) -> str:
    return format_html_join(" \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ", "{}", zip(labels))
