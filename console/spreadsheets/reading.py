"""A whole file as rows, or everything that is wrong with it. No file is read in part."""

import re
from contextlib import suppress
from itertools import islice

from approvals.batches.receiving import MAX_BATCH_ROWS
from approvals.batches.upload_keys import Row, known_money, refuse_rows
from approvals.batches.uploads import Reading
from approvals.config.resolved import Config
from approvals.tools.definition import Tool
from approvals.tools.money_fields import Unit
from approvals.values.errors import Invalid
from approvals.values.money import Money, exponent_of
from approvals.values.redaction import excerpt
from console.spreadsheets.amounts import currency_named, number_in, shows_major_units
from console.spreadsheets.columns import Columns
from console.spreadsheets.headers import Sheet, sheet_in
from console.spreadsheets.rows import BadRow, RowReader, cell_at
from console.spreadsheets.tables import Line, unreadable

# Totals and repeated headers, which are not rows of the batch.
MAX_OTHER_ROWS = 1000
MAX_PROBLEMS = 200

_TOTAL = re.compile(
    r"(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|gesamtsumme|totaal|totale|somme)\b.{0,30}",
    re.IGNORECASE,
)
_UNIT_WORDS = {"major": "major units, like 25.50", "minor": "minor units, like 2550 for 25.50"}


def read(
    data: bytes, tool: Tool, config: Config, *, unit: Unit | None = None, sheet_name: str = ""
) -> Reading:
    """`unit` is what the person says of the amounts, if the file does not."""
    sheet = sheet_in(data, Columns(tool, config), sheet_name)
    header = [cell.text for cell in sheet.header.cells]
    lines, totals = [], []
    for line in islice(sheet.lines, MAX_BATCH_ROWS + MAX_OTHER_ROWS + 1):
        if _is_a_total(line, sheet):
            totals.append(line)
        elif [cell.text for cell in line.cells] != header:
            lines.append(line)
    if len(lines) > MAX_BATCH_ROWS or next(sheet.lines, None):
        raise unreadable(f"A batch may have at most {MAX_BATCH_ROWS:,} rows. Split the file.")
    if len(lines) > 1 and _is_a_bare_sum(lines[-1], sheet):
        totals.append(lines.pop())
    if not lines:
        raise unreadable(f"There is no row below the header in row {sheet.header.number}.")
    amounts = [position for position, column in sheet.columns.items() if column.money]
    reader = RowReader(tool, sheet, {one: _unit(sheet, one, lines, unit) for one in amounts})
    rows, problems = [], []
    for line in lines:
        try:
            rows.append(reader.read(line))
        except BadRow as bad:
            problems += [(line.number, sentence) for sentence in bad.args]
        if len(problems) >= MAX_PROBLEMS:
            refuse_rows(problems, is_all=line is lines[-1])
    refuse_rows(problems or _wrong_total(totals, rows, reader))
    columns = [(sheet.heading(n), column.heading) for n, column in sheet.columns.items()]
    return Reading(rows, columns, _notes(sheet, reader.units, totals, lines))


def _unit(sheet: Sheet, position: int, lines: list[Line], said: Unit | None) -> Unit:
    column, heading = sheet.columns[position], sheet.heading(position)
    assert column.money
    if column.unit and said and column.unit != said:
        raise Invalid("which_unit", f"The heading “{heading}” says otherwise. Change one of them.")
    if stated := column.unit or said:
        return stated
    cells = [cell for line in lines if not (cell := cell_at(line, position)).is_blank]
    if not cells or column.money.unit == "major" or column.currency:
        return "major"
    if any(map(shows_major_units, cells)) or _has_no_decimals(sheet, lines):
        return "major"
    number = next(line.number for line in lines if cell_at(line, position) is cells[0])
    raise Invalid(
        "which_unit",
        f"Row {number}: {excerpt(cells[0].text, 20)} could be in major or in minor units, since "
        f"nothing under “{heading}” has a currency sign, or one or two decimals. Say which.",
    )


def _has_no_decimals(sheet: Sheet, lines: list[Line]) -> bool:
    """In yen, the two units are the same."""
    places = [n for n, column in sheet.columns.items() if "currency" in column.path.lower()]
    codes = {currency_named(cell_at(line, place).text) for line in lines for place in places}
    return bool(codes) and all(code and not exponent_of(code) for code in codes)


def _words_in(line: Line, sheet: Sheet) -> dict[int, str]:
    """Its cells that hold neither an amount nor a currency."""
    amounts = {position for position, column in sheet.columns.items() if column.money}
    return {
        position: cell.text
        for position, cell in enumerate(line.cells)
        if cell.text and position not in amounts and not currency_named(cell.text)
    }


def _is_a_total(line: Line, sheet: Sheet) -> bool:
    if not any(_TOTAL.fullmatch(cell.text) for cell in line.cells):
        return False
    words = _words_in(line, sheet)
    rest = [position for position, text in words.items() if not _TOTAL.fullmatch(text)]
    # An account may be called "Total Energies". Only the bare word is a label in an id's place.
    is_a_name = any(
        sheet.columns[position].is_id and not re.fullmatch(r"(?i)(?:grand |sub )?\w+:?", text)
        for position, text in words.items()
        if position in sheet.meanings and "(" not in text
    )
    return not is_a_name and not any(position in sheet.meanings for position in rest)


def _is_a_bare_sum(line: Line, sheet: Sheet) -> bool:
    """Amounts alone, in a sheet whose rows need more than that."""
    needs_more = any(column.is_required and column.is_id for column in sheet.columns.values())
    return needs_more and not _words_in(line, sheet)


def _wrong_total(totals: list[Line], rows: list[Row], reader: RowReader) -> list[tuple[int, str]]:
    """A file's own total is a free check that its rows were read as they were meant."""
    place = next((n for n in reader.units if reader.columns[n].steps == reader.amount_steps), None)
    amounts = [known_money(reader.tool, row.arguments) for row in rows]
    currencies = {money.currency if money else "" for money in amounts}
    if len(totals) != 1 or place is None or len(currencies) != 1 or "" in currencies:
        return []
    total = Money.of(sum(money.amount for money in amounts if money), currencies.pop())
    cell, unit = cell_at(totals[0], place), reader.units[place]
    with suppress(ValueError):
        if number_in(cell, total.currency, unit) != (
            total.major if unit == "major" else total.amount
        ):
            message = f"Its total is “{cell.text}”, but the rows add up to {total}."
            return [(totals[0].number, f"{message} Correct one or the other, or delete this row.")]
    return []


def _notes(
    sheet: Sheet, units: dict[int, Unit], totals: list[Line], lines: list[Line]
) -> list[str]:
    notes = [f"“{sheet.heading(n)}” is in {_UNIT_WORDS[unit]}." for n, unit in units.items()]
    if sheet.other_sheets:
        others = excerpt(", ".join(sheet.other_sheets), 200)
        notes.append(f"The sheet “{sheet.name}” was read, and no other ({others}).")
    if sheet.rows_above:
        notes.append(f"Row {sheet.header.number} is the header. What is above it was not read.")
    if totals:
        numbers = excerpt(", ".join(str(line.number) for line in totals), 200)
        notes.append(f"Left out as a total: row {numbers}.")
    used = {n for line in lines for n, cell in enumerate(line.cells) if not cell.is_blank}
    if unread := sorted(used - set(sheet.meanings)):
        names = (sheet.heading(position) or f"column {position + 1}" for position in unread)
        notes.append(f"Columns that were not read: {excerpt(', '.join(names), 400)}.")
    return notes
