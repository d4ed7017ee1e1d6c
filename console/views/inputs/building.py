"""Lay out the inputs for a tool's arguments, as they were given and as they were last posted."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from approvals.tools.definition import Tool
from approvals.tools.editable import Reach
from approvals.tools.formats import MoneyFormat
from approvals.values.money import exponent_of
from approvals.values.paths import Step, follow
from console.views.inputs.controls import AMOUNT_BEFORE_ITS_CURRENCY, as_money, control_for
from console.views.inputs.nodes import LEFT_OUT, MAX_ROWS, Group, Input, Locked, Node, Rows
from console.views.inputs.shapes import Shape
from console.views.review.showing.declarations import path_of
from console.views.review.values import Place, Reader

# Django reads at most 1,000 fields of a form. A list with more values is edited as JSON.
MAX_VALUES_IN_A_LIST = 400

# Where a currency may stand: a node, and the steps down from it.
Places = list[tuple[Node, list[Step]]]


@dataclass
class Builder:
    tool: Tool
    reader: Reader
    posted: Mapping[str, str]

    def build(self, given: Mapping[str, Any], reach: Reach) -> Node:
        root = Group(None, "arguments", Shape(self.tool.arguments), dict(given), self.posted)
        self._add_fields(root, reach)
        # Last, since an amount's currency may be typed in any other input.
        for node in root.walk():
            if isinstance(node, Input):
                self._as_money(node, root)
        return root

    def _node(self, parent: Node, step: Step, shape: Shape, given: Any, reach: Reach) -> Node:
        value = None if given is LEFT_OUT else given
        types = shape.narrowed_to(value) if value is not None or not shape.is_open else set()
        is_structured = not shape.choices and (
            isinstance(value, dict | list) or (value is None and "string" not in types)
        )
        place = (parent, step, shape, given, self.posted)
        node: Node
        if not reach.is_some or not (reach.is_all or is_structured):
            node = Locked(*place)
        elif is_structured and "object" in types and (shape.fields or not reach.is_all):
            node = Group(*place)
        elif is_structured and "array" in types and not (reach.is_all and _is_too_long(value)):
            node = Rows(*place, can_resize=reach.is_all)
        else:
            node = Input(*place) if reach.is_all else Locked(*place)
        node.label = self.reader.label(node.path)
        node.is_required = step in parent.shape.required
        self._fill(node, value, reach)
        return node

    def _fill(self, node: Node, value: Any, reach: Reach) -> None:
        if isinstance(node, Locked):
            node.shown = "" if node.given is LEFT_OUT else self.reader.value(value, _place(node))
        elif isinstance(node, Input):
            format = self.reader.declared.formats.get(node.path)
            node.control = control_for(node.shape, value, format)
        elif isinstance(node, Rows):
            self._add_rows(node, reach)
        elif isinstance(node, Group):
            is_optional = not node.is_required or node.shape.is_nullable
            node.can_close = reach.is_all and is_optional and not node.is_row
            node.is_closed = node.can_close and not self._is_open(node)
            if not node.is_closed:
                self._add_fields(node, reach)
        if self.posted.get("reshape") == f"add:{node.name}" and node.children:
            added = node.children[-1] if isinstance(node, Rows) else node
            next((one for one in added.walk() if isinstance(one, Input)), added).has_focus = True

    def _is_open(self, group: Group) -> bool:
        verb, _, name = self.posted.get("reshape", "").partition(":")
        if name == group.name:
            return verb == "add"
        if state := self.posted.get(f"open:{group.name}"):
            return state == "yes"
        is_typed_in = any(key.startswith(f"{group.name}.") for key in self.posted)
        return isinstance(group.given, dict) or is_typed_in

    def _add_fields(self, group: Node, reach: Reach) -> None:
        given = group.given if isinstance(group.given, dict) else {}
        fixed = {one.steps for one in self.tool.fixed}
        in_a_row = any(isinstance(step, int) for step in group.steps)
        for name in dict.fromkeys([*group.shape.fields, *given]):
            inner, shape = reach.into(name), group.shape.field(name)
            is_shown = inner.is_some or (in_a_row and name in given)
            if is_shown and (*group.steps, name) not in fixed and (shape.types or name in given):
                child = self._node(group, name, shape, given.get(name, LEFT_OUT), inner)
                group.children.append(child)

    def _add_rows(self, rows: Rows, reach: Reach) -> None:
        given = rows.given if isinstance(rows.given, list) else []
        keys = self._keys(rows, len(given)) if rows.can_resize else range(len(given))
        for position, key in enumerate(keys):
            value = given[key] if key < len(given) else LEFT_OUT
            shape = rows.shape.item(position)
            rows.children.append(self._node(rows, key, shape, value, reach.into(key)))

    def _keys(self, rows: Rows, count: int) -> list[int]:
        needs_one = rows.is_required and rows.given is LEFT_OUT
        keys = list(range(max(count, needs_one)))
        if (listed := self.posted.get(f"rows:{rows.name}")) is not None:
            numbers = [word for word in listed.split() if word.isdecimal() and len(word) < 6]
            keys = list(dict.fromkeys(map(int, numbers)))[:MAX_ROWS]
        pressed = self.posted.get("reshape")
        if pressed == f"add:{rows.name}" and len(keys) < MAX_ROWS:
            keys.append(max([count - 1, *keys]) + 1)
        kept = [key for key in keys if pressed != f"remove:{rows.name}.{key}"]
        rows.has_focus = kept != keys
        return kept

    def _as_money(self, node: Input, root: Node) -> None:
        declared = self.reader.declared.formats.get(node.path)
        format = MoneyFormat() if declared == "money" else declared
        if not isinstance(format, MoneyFormat) or node.shape.choices:
            return
        places = self._currency_places(node, root, format)
        was_in, currency = self._currencies(places, format)
        given = None if node.given is LEFT_OUT else node.given
        with suppress(ValueError):
            node.control = as_money(node.shape, given, format.unit, was_in, currency or was_in)
            node.must_be_read = given is not None and node.control.unit != was_in
            return
        if given is None and any(_has_field(holder.shape, steps) for holder, steps in places):
            node.control = AMOUNT_BEFORE_ITS_CURRENCY
            return
        # With no currency, nobody can say how many minor units a typed amount is.
        node.label += " (in minor units)" if format.unit == "minor" else ""

    def _currency_places(self, node: Node, root: Node, format: MoneyFormat) -> Places:
        money = self.tool.money
        if money and node.path == path_of(self.tool, money.amount):
            return [(root, self.tool.steps_to(money.currency))]
        return [(one, [format.currency or self.reader.currency_field]) for one in _around(node)]

    def _currencies(self, places: Places, format: MoneyFormat) -> tuple[str, str]:
        """As given and as typed. The typed one is empty if it is no currency."""
        given = [follow(holder.given, steps) for holder, steps in places]
        typed = [_typed(holder, steps) for holder, steps in places]
        was_in = format.fixed_currency or _code(given) or self.reader.currency
        return was_in, format.fixed_currency or _code(typed)


def _has_field(shape: Shape, steps: list[Step]) -> bool:
    if not steps:
        return True
    inner = shape.item(steps[0]) if isinstance(steps[0], int) else shape.fields.get(steps[0])
    return inner is not None and _has_field(inner, steps[1:])


def _around(node: Node) -> list[Node]:
    return [node.parent, *_around(node.parent)] if node.parent else []


def _place(node: Node) -> Place:
    holders = (one.given for one in _around(node))
    return Place(node.path, tuple(one for one in holders if isinstance(one, dict)))


def _typed(node: Node, steps: Any) -> Any:
    if not steps:
        return node.value if isinstance(node, Input | Locked) else None
    child = node.child(steps[0])
    return _typed(child, steps[1:]) if child else follow(node.given, steps)


def _code(candidates: list[Any]) -> str:
    code = next((one.strip().upper() for one in candidates if one and isinstance(one, str)), "")
    try:
        exponent_of(code)
    except ValueError:
        return ""
    return code


def _is_too_long(value: Any) -> bool:
    return len(value or ()) > MAX_ROWS or _count_values(value) > MAX_VALUES_IN_A_LIST


def _count_values(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_count_values, value.values() if isinstance(value, dict) else value))
    return 1
