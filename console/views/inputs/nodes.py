"""A value as a tree of inputs. Each node knows what was given there, and what it holds now."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import quote

from approvals.tools.formats import Path
from approvals.values.paths import Step
from console.views.inputs.controls import Control, with_line_feeds
from console.views.inputs.shapes import Shape

MAX_ROWS = 100
_OF_UNITS = re.compile(r"minor|cents?\b|pence|smallest|unit|denomination|integer", re.IGNORECASE)


class Missing(Enum):
    LEFT_OUT = "left out"


LEFT_OUT = Missing.LEFT_OUT


@dataclass(eq=False)
class Node:
    template: ClassVar[str]

    parent: "Node | None"
    # A field's name, or a row's key: its position as given, or a higher number if it is new.
    step: Step
    shape: Shape
    given: Any
    posted: Mapping[str, str]
    label: str = ""
    is_required: bool = False
    children: list["Node"] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    has_focus: bool = False

    @cached_property
    def name(self) -> str:
        """In the form. A dot in a field's own name is escaped, so that no two are alike."""
        own = quote(str(self.step), safe="").replace(".", "%2E")
        return f"{self.parent.name}.{own}" if self.parent else own

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return (*self.parent.steps, self.step) if self.parent else ()

    @property
    def path(self) -> Path:
        return tuple(step for step in self.steps if isinstance(step, str))

    @property
    def is_row(self) -> bool:
        return isinstance(self.step, int)

    @property
    def hint(self) -> str:
        """Rows repeat, so only the first explains itself."""
        node: Node = self
        while node.parent:
            if node.is_row and node.parent.children[0] is not node:
                return ""
            node = node.parent
        return self._description

    @property
    def _description(self) -> str:
        return str(self.shape.keyword("description") or "")

    @cached_property
    def value(self) -> Any:
        return self._filled() if not self.is_blank else self._nothing()

    @property
    def is_blank(self) -> bool:
        return all(child.is_blank for child in self.children)

    @property
    def empty_value(self) -> Any:
        """What is of its type and yet holds nothing, if there is such a thing."""
        return LEFT_OUT

    @cached_property
    def blanks(self) -> dict[str, tuple[str, Any]]:
        """What it can mean when nothing is filled in, the likeliest first."""
        meanings: dict[str, tuple[str, Any]] = {}
        is_nullable = self.shape.is_nullable and not self.shape.is_open
        if not self.is_required:
            meanings["out"] = ("Leave it out", LEFT_OUT)
        if is_nullable or self.given is None:
            meanings["null"] = ("Send none (clears it)", None)
        if self.empty_value is not LEFT_OUT:
            meanings["empty"] = ("Send it empty", self.empty_value)
        return meanings

    @property
    def blank_means(self) -> str:
        if (chosen := self.posted.get(f"blank:{self.name}", "")) in self.blanks:
            return chosen
        as_given = (key for key, (_, value) in self.blanks.items() if value == self.given)
        return next(as_given, next(iter(self.blanks), ""))

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def child(self, step: Step) -> "Node | None":
        return next((child for child in self.children if child.step == step), None)

    def _filled(self) -> Any:
        return self.given

    def _nothing(self) -> Any:
        if self.given is LEFT_OUT and self.is_row:
            return LEFT_OUT
        return self.blanks[self.blank_means][1] if self.blanks else LEFT_OUT


@dataclass(eq=False)
class Locked(Node):
    """Not to be changed, but shown so that one row can be told from another."""

    template = "inputs/locked.html"
    shown: str = ""

    @property
    def is_blank(self) -> bool:
        return self.given is LEFT_OUT

    def _nothing(self) -> Any:
        return LEFT_OUT


@dataclass(eq=False)
class Input(Node):
    template = "inputs/input.html"
    control: Control = field(init=False)
    # The same digits in another currency are another amount.
    must_be_read: bool = False

    @property
    def text(self) -> str:
        return self.posted.get(self.name, self.control.text)

    @property
    def _description(self) -> str:
        said = super()._description
        # A schema tells agents to write minor units, which here would pay a hundred times over.
        if self.control.is_money and (not said or _OF_UNITS.search(said)):
            return "" if self.control.text else "As on a receipt, like 25.50."
        return said

    @property
    def is_untouched(self) -> bool:
        is_same = with_line_feeds(self.text) == with_line_feeds(self.control.text)
        return is_same and not self.must_be_read

    @property
    def is_blank(self) -> bool:
        return not (self.text if self.is_untouched else self.text.strip())

    @property
    def empty_value(self) -> Any:
        is_text = self.control.widget in ("text", "textarea") and not self.control.inputmode
        return "" if self.given == "" or (is_text and self.shape.is_nullable) else LEFT_OUT

    def _filled(self) -> Any:
        if self.is_untouched:
            return self.given
        try:
            typed = self.control.read(self.text)
        except ValueError as error:
            self.errors.append(f"{error}.")
            return self.given
        is_same = typed == self.given and isinstance(typed, bool) == isinstance(self.given, bool)
        return self.given if is_same else typed


@dataclass(eq=False)
class Group(Node):
    """An object. Fields that have no input stay as they were given."""

    template = "inputs/group.html"
    # An optional one has no inputs until it is added, which keeps a large schema's form short.
    can_close: bool = False
    is_closed: bool = False

    @property
    def kept(self) -> dict[str, Any]:
        given = self.given if isinstance(self.given, dict) and not self.is_closed else {}
        with_inputs = {child.step for child in self.children}
        return {name: value for name, value in given.items() if name not in with_inputs}

    @property
    def is_blank(self) -> bool:
        has_to_be_there = self.is_required and not self.can_close
        was_there = isinstance(self.given, dict) and not self.is_closed
        if self.parent is None or was_there or (has_to_be_there and self._is_needed):
            return False
        return super().is_blank

    @property
    def _is_needed(self) -> bool:
        """Not if all around it is empty too, or it would bring an optional object into being."""
        around = self.parent
        return isinstance(around, Group) and (
            isinstance(around.given, dict) or (around.is_required and around._is_needed)
        )

    def _filled(self) -> Any:
        now = self.kept | {str(child.step): child.value for child in self.children}
        order = [*self.given, *now] if isinstance(self.given, dict) else now
        return {name: now[name] for name in order if now.get(name, LEFT_OUT) is not LEFT_OUT}


@dataclass(eq=False)
class Rows(Node):
    template = "inputs/rows.html"
    can_resize: bool = True

    @property
    def keys(self) -> str:
        return " ".join(str(row.step) for row in self.children)

    @property
    def can_add(self) -> bool:
        most = self.shape.keyword("maxItems")
        return self.can_resize and len(self.children) < min(most or MAX_ROWS, MAX_ROWS)

    @property
    def filled_rows(self) -> list[Node]:
        return [row for row in self.children if row.value is not LEFT_OUT]

    @property
    def is_blank(self) -> bool:
        return not self.filled_rows

    @property
    def empty_value(self) -> Any:
        return []

    def _filled(self) -> Any:
        return [row.value for row in self.filled_rows]
