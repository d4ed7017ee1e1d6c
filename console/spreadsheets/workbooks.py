"""XLSX. A formula counts as the result that was saved with it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import repeat
from typing import Any

from approvals.values.errors import Refusal
from console.spreadsheets.archives import BoundedArchive
from console.spreadsheets.tables import Cell, CellCount, Line, Table, unreadable

_HIDDEN_ROW = re.compile(rb"<(?:\w{1,20}:)?row (?=[^<>]*hidden=.(?:1|true))[^<>]*?\br=.(\d{1,9})")
_FORMULA = re.compile(rb"<(?:\w{1,20}:)?f[ />]")
_NO_RESULT = "is a formula with no saved result: open the file in a spreadsheet and save it again"


def tables_in_workbook(data: bytes) -> list[Table]:
    """One for each sheet that is not hidden."""
    with _reading():
        return _Workbook(data).tables()


class _Workbook:
    def __init__(self, data: bytes) -> None:
        self._archive, self._count = BoundedArchive(data), CellCount()

    def tables(self) -> list[Table]:
        sheets = self._load(results=True).worksheets
        return [
            Table(one.title, self._lines(one)) for one in sheets if one.sheet_state == "visible"
        ]

    def _load(self, *, results: bool) -> Any:
        from openpyxl.reader.excel import ExcelReader  # 6 MB, which most processes never need

        reader = ExcelReader(
            self._archive.file, read_only=True, data_only=results, keep_links=False
        )
        reader.archive = self._archive
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it skips
            reader.read()
        return reader.wb

    @cached_property
    def _formulas(self) -> Any:
        return self._load(results=False)

    def _lines(self, sheet: Any) -> Iterator[Line]:
        with _reading():
            # When it streams a sheet, openpyxl does not say which rows are hidden.
            source = self._archive.open(sheet._worksheet_path).read()
            hidden = set(map(int, _HIDDEN_ROW.findall(source)))
            written = _rows(self._formulas[sheet.title]) if _FORMULA.search(source) else repeat(())
            for number, (row, as_written) in enumerate(zip(_rows(sheet), written, strict=False), 1):
                self._count.add([cell.value for cell in row])
                cells = list(map(_cell, row, as_written or row))
                if not all(cell.is_blank for cell in cells):
                    yield Line(number, cells, number in hidden)


def _rows(sheet: Any) -> Iterator[Any]:
    # Some programs state a size that leaves rows out.
    sheet.reset_dimensions()
    yield from sheet.iter_rows()


_EMPTY = Cell()


def _cell(cell: Any, as_written: Any) -> Cell:
    if cell.data_type == "e":
        return Cell(cell.value, fault="is a formula's error")
    if cell.value is None:
        # A formula whose result is empty text is saved with the type "str".
        has_no_result = as_written.data_type == "f" and cell.data_type != "str"
        return Cell(fault=_NO_RESULT) if has_no_result else _EMPTY
    return Cell(cell.value, cell.number_format if cell.data_type == "n" else "")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception:
        # A damaged workbook can raise nearly anything, from zlib, the XML parser or openpyxl.
        raise unreadable(
            "This is not an Excel workbook (.xlsx), or it is damaged. Open it and save it again, "
            "as .xlsx or CSV."
        ) from None
