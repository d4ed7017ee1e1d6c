"""A list before and after, as one table."""

import json
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.utils.html import format_html

from console.text import inert
from console.views.review.showing.differences import ABSENT, Mark, Pair, identity, paired, same
from console.views.review.showing.scalars import muted
from console.views.review.showing.tables import Row, table
from console.views.review.values import Place, Reader

NOT_GIVEN = muted("Not given")


class Side(NamedTuple):
    """A value, and how to show it."""

    value: Any
    reader: Reader
    place: Place

    @property
    def shown(self) -> str:
        return self.reader.value(self.value, self.place)


@dataclass(frozen=True)
class ListChange:
    label: str
    html: str
    summary: str
    notes: list[str]
    # How many unchanged rows are folded away, and whether that is all of them.
    folded: int
    is_unchanged: bool


def list_change(
    label: str, before: Side, after: Side, key: Sequence[str], declared: Collection[str]
) -> ListChange:
    """`declared` are the fields that a row may be given. The old rows' others are only context."""
    old, new = before.value or [], after.value
    if all(isinstance(row, dict) for row in (*old, *new)):
        compared = {*declared, *(name for row in new for name in row)}

        def row_key(row: dict[str, Any]) -> Hashable:
            fields = set(key) or compared
            return identity({name: cell for name, cell in row.items() if name in fields})

        pairs, has_moved = paired(old, new, row_key)
        rows = [_record(pair, compared, before, after) for pair in pairs]
        names = dict.fromkeys(name for row in rows for name in row.cells)
        ordered = before.reader.declared.in_order(names, before.place.path)
        # What identifies a row comes first, and then what the write gives.
        ordered.sort(key=lambda name: (name not in key, name not in compared))
        columns = {name: after.reader.label((*after.place.path, name)) for name in ordered}
    else:
        pairs, has_moved = paired(old, new, identity)
        rows, columns = [_item(pair, before, after) for pair in pairs], {"": "Value"}

    counts = Counter(row.mark for row in rows)
    marks = (Mark.ADDED, Mark.REMOVED, Mark.CHANGED)
    summary = ", ".join(f"{counts[mark]:,} {mark}" for mark in marks if counts[mark])
    notes = ["The order changes. Rows are shown in their new order."] * has_moved
    notes += ["The new list is empty."] * (not new)
    return ListChange(
        label=label,
        html=table(columns, rows) if rows else "",
        summary=summary or ("Reordered" if has_moved else "No change"),
        notes=notes,
        folded=0 if has_moved else counts[Mark.UNCHANGED],
        is_unchanged=not summary and not has_moved,
    )


def told_apart(values: Pair, shown: Pair) -> Pair:
    """Two values that differ but read alike, such as 1 and "1", are shown as they are written."""
    if shown.before != shown.after:
        return shown
    written = (inert(json.dumps(value, ensure_ascii=False)) for value in values)
    return Pair(*(format_html("<code>{}</code>", text) for text in written))


def _item(pair: Pair, before: Side, after: Side) -> Row:
    if pair.after is ABSENT:
        return Row({"": before._replace(value=pair.before).shown}, Mark.REMOVED)
    mark = Mark.ADDED if pair.before is ABSENT else Mark.UNCHANGED
    return Row({"": after._replace(value=pair.after).shown}, mark)


def _record(pair: Pair, compared: Collection[str], before: Side, after: Side) -> Row:
    old, new = (
        {} if record is ABSENT else side.reader.by_name(record, side.place, with_currency=True)
        for record, side in zip(pair, (before, after), strict=True)
    )
    if pair.before is ABSENT:
        return Row(new, Mark.ADDED)
    if pair.after is ABSENT:
        return Row(old, Mark.REMOVED)
    cells, mark = old | new, Mark.UNCHANGED
    for name in cells:
        values = Pair(*(record.get(name, ABSENT) for record in pair))
        if name in compared and not same(*values):
            shown = told_apart(
                values, Pair(old.get(name, muted("Not set")), new.get(name, NOT_GIVEN))
            )
            cells[name], mark = _was_and_is(shown), Mark.CHANGED
    return Row(cells, mark)


def _was_and_is(shown: Pair) -> str:
    said = '<span class="visually-hidden">{}</span>'
    return format_html(
        f"<del>{said}{{}}</del> <ins>{said}{{}}</ins>",
        "was ",
        shown.before,
        "becomes ",
        shown.after,
    )
