"""What a file holds, whatever its format."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from approvals.values.errors import Invalid

MAX_FILE_BYTES = 10 * 1024 * 1024
# Empty ones count, up to the last that a row uses.
MAX_CELLS = 1_000_000
# A workbook stores a text once, however many cells hold it.
MAX_CHARACTERS = MAX_FILE_BYTES


class Cell(NamedTuple):
    # Text, or what a workbook stores: a number, a date or a boolean.
    value: object = ""
    # How a workbook shows a number.
    format: str = ""
    # Why it cannot be used, such as a formula's error.
    fault: str = ""

    @property
    def text(self) -> str:
        # Spreadsheets keep 15 digits. What lies beyond is noise, as in 0.1 + 0.2.
        return (f"{self.value:.15g}" if isinstance(self.value, float) else str(self.value)).strip()

    @property
    def is_blank(self) -> bool:
        return not self.text and not self.fault


class Line(NamedTuple):
    # As a spreadsheet program numbers it.
    number: int
    cells: list[Cell]
    is_hidden: bool = False


class Table(NamedTuple):
    # The sheet's. A text file has none.
    name: str
    # Without the empty ones. They are read as they are needed, once.
    lines: Iterable[Line]


def unreadable(message: str) -> Invalid:
    return Invalid("unreadable_file", message)


class CellCount:
    def __init__(self) -> None:
        self._count = self._characters = 0

    def add(self, values: Sequence[object]) -> None:
        """One row's."""
        self._count += max(1, len(values))
        self._characters += sum(len(value) for value in values if isinstance(value, str))
        if self._characters > MAX_CHARACTERS:
            raise unreadable(f"Its cells hold over {MAX_CHARACTERS >> 20} MB of text. Split it.")
        if self._count > MAX_CELLS:
            raise unreadable(
                f"The file has over {MAX_CELLS:,} cells, counting empty ones. Copy just the rows "
                "and columns that are needed to a new file."
            )
