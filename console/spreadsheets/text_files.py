"""CSV, with any of the usual separators."""

import csv
import io
import re
from collections.abc import Iterator

import webencodings

from console.spreadsheets.tables import Cell, CellCount, Line, Table, unreadable

SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
_SAVE_IT = "Save it as “CSV UTF-8” or as an Excel workbook (.xlsx)."


def tables_in_text(data: bytes) -> list[Table]:
    """One for each separator that it might use. Only the right one yields a header."""
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise unreadable(f"Line {line:,} is not UTF-8 text. {_SAVE_IT}") from None
    if "\0" in text:
        raise unreadable(f"This is not UTF-8 text. {_SAVE_IT}")
    if declared := _DECLARED.match(text):
        return [Table("", _lines(text[declared.end() :], declared[1], is_sure=True))]
    return [Table("", _lines(text, separator)) for separator in SEPARATORS]


def _lines(text: str, separator: str, *, is_sure: bool = False) -> Iterator[Line]:
    if separator not in SEPARATORS:
        raise unreadable(f"Its first line names {separator!r} as the separator. {_SAVE_IT}")
    # Strict, since a quote that is never closed would swallow the rows after it.
    rows = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    number, count = 0, CellCount()
    try:
        for number, row in enumerate(rows, 1):
            count.add(row)
            if any(map(str.strip, row)):
                is_sure = is_sure or len(row) > 1
                yield Line(number, [Cell(value) for value in row])
    except csv.Error as error:
        # Quotes look misplaced under the wrong separator too, and then there is no table.
        if is_sure or not any(other in text for other in SEPARATORS.replace(separator, "")):
            raise unreadable(
                f"Row {number + 1:,} has a quotation mark that is not closed, or is out of "
                f"place ({error})."
            ) from None
        yield Line(number + 1, [Cell(fault="has a quotation mark that is out of place")])
