"""One value as the text of a control, and back. `read` raises ValueError rather than guess."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.utils import timezone

from approvals.tools.formats import Format
from approvals.tools.money_fields import MoneyFields, Unit
from approvals.values import strict_json
from approvals.values.money import Money, exact
from approvals.values.redaction import MAX_EXACT_INTEGER
from console.text import plain, words
from console.typed import parse_amount
from console.views.inputs.shapes import LONG_TEXT_CHARACTERS, Shape


@dataclass(frozen=True)
class Control:
    # select, textarea, code, or the type of an <input>.
    widget: str
    # What it shows for the value that was given.
    text: str
    read: Callable[[str], Any]
    inputmode: str = ""
    # The currency or the time zone, shown beside it.
    unit: str = ""
    options: tuple[tuple[str, str], ...] = ()
    # It is typed in major units, whichever the tool takes.
    is_money: bool = False


def _ask_for_currency(typed: str) -> Any:
    raise ValueError("Give its currency too, as a code such as USD")


# It must look as it will once the currency is typed, since that is how it will be read.
AMOUNT_BEFORE_ITS_CURRENCY = Control("text", "", _ask_for_currency, "decimal", is_money=True)


def control_for(shape: Shape, given: Any, format: Format | None) -> Control:
    """`given` is None if there is no value yet."""
    types = shape.narrowed_to(given)
    if isinstance(given, dict | list) or not types & {"string", "integer", "boolean"}:
        return as_json(given)
    if shape.choices or types == {"boolean"}:
        return _choice(shape.choices or [True, False], given, in_words=format == "words")
    if "string" not in types:
        return _number(given, is_whole="number" not in types)
    text = "" if given is None else str(given)
    try:
        if format == "date" and (not text or date.fromisoformat(text).isoformat() == text):
            return Control("date", text, _read_date)
        if format == "time":
            return _moment(text)
    except ValueError:
        pass  # A date control would show it as empty, so it is offered as the text that it is.
    is_long = shape.is_long_text or len(text) > LONG_TEXT_CHARACTERS or re.search("[\r\n]", text)
    if is_long or format in ("text", "code"):
        return _lines(text, "code" if format == "code" else "textarea")
    return Control("text", text, str.strip)


def as_json(given: Any) -> Control:
    """For what has no shape that inputs could follow."""

    def read(text: str) -> Any:
        try:
            return strict_json.loads(text)
        except ValueError as error:
            raise ValueError(f"This is not JSON: {error}") from None

    text = "" if given is None else json.dumps(given, indent=2, ensure_ascii=False)
    return Control("code", text, read, unit="JSON")


def as_money(shape: Shape, given: Any, unit: Unit, was_in: str, currency: str) -> Control:
    """Typed in major units. Raises ValueError if a currency or what was given is unreadable."""
    fields = MoneyFields(unit=unit)
    like = "" if "integer" not in shape.narrowed_to(given) else 0
    text = ""
    if given is not None:
        number = exact(given)
        text = f"{'-' if number < 0 else ''}{fields.read(str(abs(number)), was_in).major:f}"

    def read(typed: str) -> Any:
        sign, size = _signed(typed)
        amount = parse_amount(size, currency)
        if amount.currency != currency:
            raise ValueError(f"This amount is in {currency}, not in {amount.currency}")
        minor = amount.major.scaleb(Money.of(0, currency).exponent)
        return fields.write(Money.of(sign * int(minor), currency), like)

    return Control("text", text, read, "decimal", Money.of(0, currency).currency, is_money=True)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lines(text: str, widget: str) -> Control:
    """A browser posts every line end as CRLF, so the text's own kind is put back."""
    end = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
    return Control(widget, text, lambda typed: with_line_feeds(typed).replace("\n", end))


def _choice(choices: list[Any], given: Any, *, in_words: bool) -> Control:
    def key(value: Any) -> str:
        is_simple = isinstance(value, str) and re.fullmatch(r"\w[\w .:/-]*(?<! )", value)
        return value if is_simple else json.dumps(value)

    def label(value: Any) -> str:
        if isinstance(value, bool):
            return "Yes" if value else "No"
        return plain(words(value) if in_words else value) or "Empty text"

    # What was given stays on offer even if the schema has dropped it since.
    by_key = {key(one): one for one in (*choices, *([] if given is None else [given]))}

    def read(typed: str) -> Any:
        if typed not in by_key:
            raise ValueError("Choose one from the list")
        return by_key[typed]

    options = tuple((name, label(value)) for name, value in by_key.items())
    return Control("select", "" if given is None else key(given), read, options=options)


def _signed(typed: str) -> tuple[int, str]:
    bare = unicodedata.normalize("NFKC", typed).strip()
    return (-1, bare[1:]) if bare[:1] in ("-", "\u2212") else (1, bare.removeprefix("+"))


def _number(given: Any, *, is_whole: bool) -> Control:
    def read(typed: str) -> int | float:
        sign, digits = _signed(typed)
        digits = re.sub(r"[\s'\u2019]", "", digits)
        if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", digits) and not is_whole:
            small, large = digits.replace(",", "."), digits.replace(",", "")
            raise ValueError(f"{typed!r} could mean two numbers: write {large} or {small}")
        is_grouped = re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?", digits)
        digits = digits.replace(",", "" if is_grouped else ".")
        if not re.fullmatch(r"[0-9]{1,40}" if is_whole else r"[0-9]{0,40}\.?[0-9]{1,40}", digits):
            raise ValueError(
                "Write a whole number, like 12" if is_whole else "Write a number, like 12.5"
            )
        number = sign * Decimal(digits)
        if abs(number) > MAX_EXACT_INTEGER or Decimal(str(float(number))) != number:
            raise ValueError("That has more digits than can be sent exactly")
        return float(number) if "." in digits else int(number)

    text = "" if given is None else str(given)
    text = f"{Decimal(text):f}" if isinstance(given, float) else text
    return Control("text", text, read, "numeric" if is_whole else "decimal")


def _read_date(typed: str) -> str:
    try:
        return date.fromisoformat(typed.strip()).isoformat()
    except ValueError:
        raise ValueError("Write a date, like 2026-03-31") from None


def _moment(text: str) -> Control:
    """On the clock that the value was given in, since that is often the time at its place."""
    was = datetime.fromisoformat(text) if text else None
    zone = was.tzinfo if was else timezone.get_current_timezone()
    shown = was.replace(tzinfo=None, microsecond=0) if was else None

    def read(typed: str) -> str:
        try:
            moment = datetime.fromisoformat(typed.strip())
        except ValueError:
            raise ValueError("Write a date and a time, like 2026-03-31 14:30") from None
        if moment == shown:
            return text
        written = moment.replace(tzinfo=moment.tzinfo or zone).isoformat()
        return written.replace("+00:00", "Z") if text.endswith("Z") else written

    local = shown.isoformat(timespec="seconds" if shown.second else "minutes") if shown else ""
    return Control("datetime-local", local, read, unit=str(zone or ""))
