"""Any value but money in a cell. Each reader raises ValueError rather than guess."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from dateutil import parser

from approvals.tools.json_schema.coercion import from_json_text
from console.spreadsheets.columns import Column
from console.spreadsheets.tables import Cell
from console.views.inputs.controls import control_for, with_line_feeds

# A spreadsheet keeps this many digits of a number, and turns the rest into zeros.
MAX_EXACT_DIGITS = 15

_AS_TEXT = "format the column as Text, and enter it again from its source"
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE_LIKE = re.compile(
    rf"\d\d?[- ]{_MONTH}(?:[- ]\d\d|[- ]\d{{4}})?|{_MONTH}-\d\d|\d\d?([/.])\d\d?\1(?:19|20)?\d\d",
    re.IGNORECASE,
)
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "no", "n", "0"), False),
}


def value_in(cell: Cell, column: Column) -> Any:
    shape = column.shape
    if column.format == "date":
        return _date(cell)
    if column.format == "time":
        return _moment(cell)
    if not isinstance(cell.value, str | int | float):
        raise ValueError(f"was turned into a date by the spreadsheet: {_AS_TEXT}")
    if shape.choices:
        return _choice(cell, column)
    if "string" in shape.types:
        return _id(cell) if column.is_id else _text(cell)
    if "integer" in shape.types:
        return _number(cell, column)
    if isinstance(parsed := from_json_text(cell.text), str):
        raise ValueError("is not JSON, which this column takes")
    return parsed


def _text(cell: Cell) -> str:
    if isinstance(cell.value, int | float) and abs(cell.value) >= 10**MAX_EXACT_DIGITS:
        raise ValueError(f"is a number too long for a spreadsheet to keep: {_AS_TEXT}")
    if _SCIENTIFIC.fullmatch(cell.text):
        raise ValueError(f"was shortened by a spreadsheet, and digits are lost: {_AS_TEXT}")
    if re.fullmatch("0+", cell.format) and cell.text.isdecimal():
        return cell.text.zfill(len(cell.format))
    # People write ="007" to stop a spreadsheet from taking it for a number.
    guarded = re.fullmatch(r'="([^"]*)"', cell.text)
    return unicodedata.normalize("NFC", with_line_feeds(guarded[1] if guarded else cell.text))


def _id(cell: Cell) -> str:
    text = "".join(c for c in _text(cell) if unicodedata.category(c) != "Cf").removeprefix("'")
    is_fraction = isinstance(cell.value, float) and not cell.value.is_integer()
    if is_fraction or re.fullmatch(r"\d+[.,]0+|\d{1,3}(?:,\d{3})+", text):
        raise ValueError(f"looks like an id that was turned into a number: {_AS_TEXT}")
    if _DATE_LIKE.fullmatch(text) and not cell.text.startswith(("=", "'")):
        raise ValueError(
            f"looks like an id that was turned into a date: {_AS_TEXT}. If it is right as it "
            f'stands, write ="{text}"'
        )
    return text.strip()


def _choice(cell: Cell, column: Column) -> Any:
    def bare(value: object) -> str:
        return re.sub(r"[\s_]+", " ", str(value).casefold())

    choices = column.shape.choices
    if column.shape.types == {"boolean"} and bare(cell.text) in _FLAGS:
        return _FLAGS[bare(cell.text)]
    alike = [one for one in choices if str(one) == cell.text] or [
        one for one in choices if bare(one) == bare(cell.text)
    ]
    if len(alike) != 1:
        raise ValueError(f"is not one of: {', '.join(map(str, choices[:12]))}")
    return alike[0]


def _number(cell: Cell, column: Column) -> int | float:
    text = _text(cell)
    if isinstance(cell.value, str) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text):
        raise ValueError(f"could mean two numbers: write {text.replace('.', '')} or {text}0")
    try:
        number: int | float = control_for(column.shape, None, None).read(text.removesuffix(".0"))
    except ValueError as error:
        raise ValueError(f"cannot be read as a number. {error}") from None
    # 2.0 in one file and 2 in another are the same row.
    return int(number) if number == int(number) else number


def _date(cell: Cell) -> str:
    if isinstance(cell.value, datetime) and cell.value.time() == time.min:
        return cell.value.date().isoformat()
    text, readings = cell.text[:60].removesuffix(" 00:00:00"), set()
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat()
    if re.search(r"\b\d{4}\b", text) and ":" not in text:
        for dayfirst in (False,) if re.match(r"\d{4}", text) else (True, False):
            with suppress(ValueError, ArithmeticError):
                # The defaults differ in every part, so that a missing one shows.
                one, other = (
                    parser.parse(text, default=datetime(*default), dayfirst=dayfirst).date()  # noqa: DTZ001
                    for default in ((2024, 1, 1), (2028, 3, 2))
                )
                readings |= {one.isoformat()} if one == other else set()
    if len(readings) > 1:
        raise ValueError(f"could be two dates: write {' or '.join(sorted(readings))}")
    if not readings:
        raise ValueError("is not a date with its year: write it like 2026-03-31")
    return readings.pop()


def _moment(cell: Cell) -> str:
    """With its offset, or the same file would mean other times to a colleague abroad."""
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(cell.text)).tzinfo:
            return moment.isoformat()
    raise ValueError("is not a time with its offset: write it like 2026-03-31 14:30+01:00")
