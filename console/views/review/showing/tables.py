"""Records as a table. On a phone, or with many fields, each cell stands under its own label."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.utils.html import format_html, format_html_join

from console.views.review.showing.differences import Mark

MAX_COLUMNS = 8
MAX_CELL_VALUES = 4

_SIGNS = {Mark.ADDED: "+", Mark.REMOVED: "\N{MINUS SIGN}", Mark.CHANGED: "~", Mark.UNCHANGED: "="}


class Row(NamedTuple):
    # As HTML, by field. A field that the record lacks has no cell.
    cells: Mapping[str, str]
    mark: Mark | None = None
    # In an object of records, the name that this one goes by.
    name: str = ""


def size_of(value: Any) -> int:
    """How many plain values it holds."""
    if isinstance(value, dict | list) and value:
        return sum(map(size_of, value.values() if isinstance(value, dict) else value))
    return 1


def fits_a_table(records: Sequence[Any]) -> bool:
    if not all(isinstance(record, dict) and record for record in records):
        return False
    cells = (cell for record in records for cell in record.values())
    columns = {name for record in records for name in record}
    return len(columns) <= MAX_COLUMNS and all(size_of(cell) <= MAX_CELL_VALUES for cell in cells)


def marked(mark: Mark) -> str:
    """A sign and a word, so that colour is never the only mark."""
    sign = format_html('<span class="sign" aria-hidden="true">{}</span>', _SIGNS[mark])
    return format_html('<span class="mark">{}{}</span>', sign, mark.capitalize())


def table(columns: Mapping[str, str], rows: Sequence[Row]) -> str:
    """`columns` gives each field's label."""
    stacked = len(columns) > MAX_COLUMNS
    labels = () if stacked else ((label,) for label in columns.values())
    positions = {name: position for position, name in enumerate(columns)}

    def line(row: Row) -> tuple[str, str, str]:
        # Only its own fields when stacked, or many records with few in common would cost squares.
        names = sorted(row.cells, key=positions.__getitem__) if stacked else columns
        heading = marked(row.mark) if row.mark else row.name
        cells = ((_cell(columns[name], row.cells.get(name)),) for name in names)
        return (
            row.mark or "",
            format_html('<th scope="row">{}</th>', heading) if heading else "",
            format_html_join("", "<td>{}</td>", cells),
        )

    return format_html(
        '<table class="records{}"><thead><tr>{}{}</tr></thead><tbody>{}</tbody></table>',
        " listed" if stacked else "",
        format_html("<td>{}</td>", "") if any(row.mark or row.name for row in rows) else "",
        format_html_join("", '<th scope="col">{}</th>', labels),
        format_html_join("", '<tr class="{}">{}{}</tr>', map(line, rows)),
    )


def _cell(label: str, shown: str | None) -> str:
    if shown is None:
        return ""
    return format_html('<span class="cell-label">{}</span><div>{}</div>', label, shown)
