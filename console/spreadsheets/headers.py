"""Find the table in a file: its sheet or separator, and the row that names its columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice

from approvals.values.errors import Invalid
from approvals.values.redaction import excerpt
from console.spreadsheets.columns import Column, Columns
from console.spreadsheets.tables import MAX_FILE_BYTES, Line, Table, unreadable
from console.spreadsheets.text_files import tables_in_text
from console.spreadsheets.workbooks import tables_in_workbook

MAX_ROWS_ABOVE_HEADER = 50
MAX_COLUMNS = 200

_ZIP, _OLD_OR_LOCKED_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass
class Sheet:
    name: str
    header: Line
    # By position. One heading may fit several columns, until `check_header` has passed.
    meanings: dict[int, list[Column]]
    lines: Iterator[Line]
    # How many rows with something in them stand above the header.
    rows_above: int
    other_sheets: tuple[str, ...] = ()

    @property
    def columns(self) -> dict[int, Column]:
        return {position: meant[0] for position, meant in self.meanings.items()}

    def heading(self, position: int) -> str:
        return excerpt(self.header.cells[position].text, 60)


def sheet_in(data: bytes, columns: Columns, wanted: str = "") -> Sheet:
    """`wanted` names a sheet of a workbook."""
    tables = _tables(data)
    names = [table.name for table in tables if table.name]
    if wanted and names:
        tables = [one for one in tables if one.name.strip().casefold() == wanted.casefold()]
        if not tables:
            raise Invalid("which_sheet", f"There is no such sheet. It has {_listed(names)}.")
    found = [sheet for table in tables if (sheet := _with_header(table, columns))]
    if not found:
        needed = [columns.heading_of(one) for one in columns.all if one.is_required]
        raise unreadable(
            f"None of the first {MAX_ROWS_ABOVE_HEADER} rows names the columns. Add a row with "
            f"{_listed(needed or [one.heading for one in columns.all])}, as in the template."
        )
    whole = [sheet for sheet in found if not _missing(sheet, columns)]
    if names and len(whole) > 1:
        raise Invalid(
            "which_sheet",
            f"Several sheets have these columns: {_listed([one.name for one in whole])}. Name "
            "the one to read.",
        )
    sheet = max(whole or found, key=lambda one: len(one.meanings))
    sheet.other_sheets = tuple(name for name in names if name != sheet.name)
    _check_header(sheet, columns)
    return sheet


def _tables(data: bytes) -> list[Table]:
    if len(data) > MAX_FILE_BYTES:
        raise unreadable(f"A file may have at most {MAX_FILE_BYTES >> 20} MB. Split it.")
    if data.startswith(_OLD_OR_LOCKED_WORKBOOK):
        raise unreadable(
            "This is an old .xls workbook, or one with a password. Save it as .xlsx with no "
            "password, or as CSV."
        )
    return tables_in_workbook(data) if data.startswith(_ZIP) else tables_in_text(data)


def _with_header(table: Table, columns: Columns) -> Sheet | None:
    """The header is the first row that names the most columns."""
    lines = iter(table.lines)
    top = list(islice(lines, MAX_ROWS_ABOVE_HEADER))
    meanings = [
        {
            position: meant
            for position, cell in enumerate(line.cells[:MAX_COLUMNS])
            if cell.text and (meant := columns.meant_by(cell.text))
        }
        for line in top
    ]
    if not any(meanings):
        return None
    place = meanings.index(max(meanings, key=len))
    return Sheet(table.name, top[place], meanings[place], chain(top[place + 1 :], lines), place)


def _check_header(sheet: Sheet, columns: Columns) -> None:
    row = f"Row {sheet.header.number}"
    for position, meant in sheet.meanings.items():
        if len(meant) > 1:
            raise unreadable(
                f"{row}: “{sheet.heading(position)}” could be several arguments. Write one of "
                f"{_listed([one.path for one in meant])}."
            )
    for (here, one), (there, other) in combinations(sheet.columns.items(), 2):
        if all(a == b for a, b in zip(one.steps, other.steps, strict=False)):
            raise unreadable(
                f"{row}: “{sheet.heading(here)}” and “{sheet.heading(there)}” are the same "
                "column. Keep one."
            )
    if missing := _missing(sheet, columns):
        names = _listed([columns.heading_of(one) for one in missing])
        raise unreadable(f"{row} is the header, but it has no column for {names}.")


def _missing(sheet: Sheet, columns: Columns) -> list[Column]:
    def outline(column: Column) -> list[str]:
        return [step for step in column.steps if isinstance(step, str)]

    tool, given = columns.tool, [outline(one) for one in sheet.columns.values()]
    # A row may give its currency with its amount.
    currency = tool.steps_to(tool.money.currency) if tool.money else None
    return [
        column
        for column in columns.all
        if column.is_required
        and not any(outline(column)[: len(one)] == one for one in given)
        and [*column.steps] != currency
        and all(isinstance(step, str) for step in column.steps)
    ]


def _listed(names: list[str]) -> str:
    return ", ".join(f"“{excerpt(name, 60)}”" for name in names[:20])
