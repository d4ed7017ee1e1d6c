"""The columns that a tool's spreadsheet may have, and which one a heading means."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from approvals.config.resolved import Config
from approvals.tools.definition import Tool
from approvals.tools.formats import Format, MoneyFormat
from approvals.tools.money_fields import Unit
from approvals.values.paths import Step
from console.spreadsheets.amounts import currency_named, is_currency_sign
from console.text import words
from console.views.inputs.shapes import Shape
from console.views.review.showing.declarations import Declarations

MAX_HEADING_LENGTH = 300
# The patterns below are slow on long text, and every cell near the top of a file is tried.
_MAX_LENGTH_WITH_A_REMARK = 80

_UNIT = re.compile(
    r"(.+?)[\s_(\[,]+(?:in[ _])?(?:(major)|minor|cents|pence)(?:[ _]units?)?[)\]]?", re.IGNORECASE
)
_REMARK = re.compile(r"(.+?)(?:\s*[(\[](.*)[)\]]|[\s_]+(?:in )?(\S{1,3}))")


@dataclass(frozen=True)
class Column:
    steps: tuple[Step, ...]
    label: str
    shape: Shape
    is_required: bool = False
    format: Format | None = None
    role: Literal["argument", "key", "summary"] = "argument"
    # Whether it holds a whole object or list, as JSON, whose parts could be columns instead.
    has_parts: bool = False
    is_id: bool = False
    # What a file's heading says of the amounts below it.
    unit: Unit | None = None
    currency: str = ""

    @property
    def path(self) -> str:
        return ".".join(map(str, self.steps))

    @property
    def heading(self) -> str:
        return self.path if len(self.steps) > 1 else self.label

    @property
    def money(self) -> MoneyFormat | None:
        format = MoneyFormat() if self.format == "money" else self.format
        return format if isinstance(format, MoneyFormat) else None


_TEXT = Shape({"type": "string"})
KEY = Column(("row_key",), "Key", _TEXT, role="key", is_id=True)
SUMMARY = Column(("row_summary",), "Summary", _TEXT, role="summary")
_OTHER_NAMES = (
    (KEY, ("key", "row key", "idempotency key")),
    (SUMMARY, ("summary", "row summary", "case.summary")),
)


class Columns:
    def __init__(self, tool: Tool, config: Config) -> None:
        self.tool, self._declared = tool, Declarations.of(tool, config.tools)
        self.all = list(self._below((), Shape(tool.arguments), is_required=True))
        self._by_name: dict[str, list[Column]] = {}
        # An argument's own path goes before any label, and both before our two columns.
        for names in (
            [(column.path, column) for column in self.all],
            [(column.label, column) for column in self.all if not column.has_parts],
            [(name, column) for column, others in _OTHER_NAMES for name in others],
        ):
            taken = set(self._by_name)
            for name, column in names:
                if (squashed := _squashed(name)) not in taken:
                    self._by_name.setdefault(squashed, []).append(column)

    def meant_by(self, heading: str) -> list[Column]:
        """More than one if the heading is ambiguous."""
        heading = " ".join(heading[:MAX_HEADING_LENGTH].split()).rstrip("*: ")
        if found := self._by_name.get(_squashed(heading)):
            exact = [column for column in found if column.path == heading]
            return [_at_positions(column, heading) for column in exact or found]
        if len(heading) > _MAX_LENGTH_WITH_A_REMARK:
            return []
        if said := _UNIT.fullmatch(heading):
            unit: Unit = "major" if said[2] else "minor"
            return [replace(one, unit=unit) for one in self.meant_by(said[1]) if one.money]
        if said := _REMARK.fullmatch(heading):
            remark = said[2] or said[3] or ""
            if remark.lower() in ("optional", "required"):
                return self.meant_by(said[1])
            if is_currency_sign(remark):
                sign = currency_named(remark) or remark
                return [replace(one, currency=sign) for one in self.meant_by(said[1]) if one.money]
        return []

    def heading_of(self, column: Column) -> str:
        """One that means this column and no other."""
        return column.heading if self.meant_by(column.heading) == [column] else column.path

    def _below(self, steps: tuple[Step, ...], shape: Shape, is_required: bool) -> Iterator[Column]:
        fixed = {one.steps for one in self.tool.fixed}
        inner: dict[Step, Shape] = dict(shape.fields.items())
        if shape.types == {"array"}:
            inner = {1: shape.item(0)}
        for step, field in inner.items():
            here = (*steps, step)
            if here in fixed or not field.types:
                continue
            needed = is_required and (step == 1 or step in shape.required)
            parts = [] if field.is_open else list(self._below(here, field, needed))
            yield self._column(here, field, is_required=needed and not parts, has_parts=bool(parts))
            yield from parts

    def _column(
        self, steps: tuple[Step, ...], shape: Shape, *, is_required: bool, has_parts: bool
    ) -> Column:
        path = tuple(step for step in steps if isinstance(step, str))
        is_target = bool(self.tool.target) and [*steps] == self.tool.steps_to(
            self.tool.target or ""
        )
        return Column(
            steps,
            self._declared.labels.get(path) or words(path[-1]),
            shape,
            is_required,
            None if has_parts else self._declared.formats.get(path),
            has_parts=has_parts,
            is_id=is_target or bool(re.search(r"(?:^|_)ids?$|[a-z]Ids?$", path[-1])),
        )


def _squashed(name: str) -> str:
    """Without case, spaces or punctuation, and with any position in a list as #."""
    parts = unicodedata.normalize("NFKC", name).casefold().split(".")
    return "".join(
        "#" if part.strip().isdecimal() else re.sub(r"[\W_]", "", part) for part in parts
    )


def _at_positions(column: Column, heading: str) -> Column:
    """The numbers in `flights.2.date` only put a list's items in order."""
    numbers = iter([int(part) for part in heading.split(".") if part.strip().isdecimal()])
    steps = (next(numbers, 1) if isinstance(step, int) else step for step in column.steps)
    return replace(column, steps=tuple(steps))
