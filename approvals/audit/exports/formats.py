"""Rows into CSV, JSONL and XLSX, one at a time."""

import codecs
import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import cache
from tempfile import TemporaryDirectory
from typing import IO, Any

from approvals.audit.exports.tables import Cell, Row

Columns = Mapping[str, int]

SHEET_ROWS = 1_048_576
CELL_LENGTH = 32_767

# What a spreadsheet would run, or turn into a number and so round or shorten.
_MISREAD = re.compile(
    r"[\t\r']|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\s*(?:\d{12,}|0\d+|\d+[eE][+-]?\d+)\s*\Z"
)
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def write_csv(file: IO[bytes], columns: Columns, rows: Iterable[Row]) -> None:
    # Without the byte-order mark, Excel reads UTF-8 as the machine's own code page.
    text = codecs.getwriter("utf-8-sig")(file)
    csv.writer(text).writerow(columns)
    # All text is quoted, since a spreadsheet may also split at semicolons, tabs or spaces.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(_flat(_time_as_text(cell))) for cell in row] for row in rows)


def write_jsonl(file: IO[bytes], columns: Columns, rows: Iterable[Row]) -> None:
    for row in rows:
        file.write(json_line(dict(zip(columns, map(_time_as_text, row), strict=True))))


def json_line(value: Mapping[str, Any]) -> bytes:
    text = _to_json(value)
    # Some readers take these three for the end of a line.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return f"{text}\n".encode()


def write_xlsx(file: IO[bytes], columns: Columns, rows: Iterable[Row]) -> None:
    from xlsxwriter import Workbook  # late, since every worker loads this module

    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        style = cache(lambda pattern: book.add_format({"num_format": pattern}))
        sheet, line = _add_sheet(book, columns), 0
        for row in rows:
            line += 1
            if line == SHEET_ROWS:
                sheet, line = _add_sheet(book, columns), 1
            _write_row(sheet, line, row, style)
        book.close()


def _add_sheet(book: Any, columns: Columns) -> Any:
    sheet = book.add_worksheet()
    for column, width in enumerate(columns.values()):
        sheet.set_column(column, column, width)
    sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, 0, len(columns) - 1)
    return sheet


def _write_row(sheet: Any, line: int, row: Row, style: Callable[[str], Any]) -> None:
    spare = len(row)
    for column, cell in enumerate(map(_flat, row)):
        if isinstance(cell, Decimal):
            places = -int(cell.as_tuple().exponent)
            sheet.write_number(line, column, cell, style(f"#,##0.{'0' * places}".rstrip(".")))
        elif isinstance(cell, datetime):
            # A date cell has no zone, so it holds the local time and its format shows the offset.
            offset = cell.isoformat(timespec="seconds")[len("2026-01-31T23:30:00") :]
            pattern = f'yyyy-mm-dd hh:mm:ss "{offset}"'
            sheet.write_datetime(line, column, cell.replace(tzinfo=None), style(pattern))
        elif isinstance(cell, int):
            sheet.write_number(line, column, cell)
        elif cell:
            first, *rest = _pieces(cell)
            _write_text(sheet, line, column, first)
            for piece in rest:
                _write_text(sheet, line, spare, piece)
                spare += 1


def _pieces(text: str) -> list[str]:
    """Text too long for one cell goes on in the cells after the row's last."""
    # Excel counts in UTF-16, where a character may take two places.
    most = CELL_LENGTH if text.isascii() or max(text) <= "\uffff" else CELL_LENGTH // 2
    return [text[start : start + most] for start in range(0, len(text), most)]


def _write_text(sheet: Any, line: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
        sheet.write_rich_string(line, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(line, column, text)


def _time_as_text(cell: Cell) -> Cell:
    return cell.isoformat(timespec="microseconds") if isinstance(cell, datetime) else cell


def _flat(cell: Cell) -> str | int | Decimal | datetime | None:
    if isinstance(cell, dict):
        return _to_json(cell) if cell else None
    return cell


def _inert(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and _MISREAD.match(cell) else cell
