"""Amounts and dates as people type them. Each parser raises ValueError rather than guess."""

import re
import unicodedata
import warnings
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import iso4217
from babel.numbers import get_currency_symbol
from dateutil import parser
from dateutil.relativedelta import relativedelta
from django.db.models import Q
from django.utils import timezone

from approvals.durations import parse_duration
from approvals.money import Money

MOST_TYPED = 100
_COMPARISONS = {
    **{">=": "gte", "≥": "gte", "at least": "gte", ">": "gt", "over": "gt"},
    **{"<=": "lte", "≤": "lte", "at most": "lte", "<": "lt", "under": "lt", "=": "exact"},
}
_PRECISIONS = ("second", "minute", "hour", "day", "month", "year")


class Amount(NamedTuple):
    major: Decimal
    # Empty if none was typed.
    currency: str


class Period(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime


def _tidy(text: str) -> str:
    if len(text) > MOST_TYPED:
        raise ValueError(f"That is too long: use at most {MOST_TYPED} characters")
    visible = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).split())


@cache
def _currencies() -> dict[str, str]:
    codes = [currency.code for currency in iso4217.Currency if currency.exponent is not None]
    symbols = {get_currency_symbol(code, locale="en").upper(): code for code in codes}
    return {**symbols, "US$": "USD", **{code: code for code in codes}}


def parse_amount(text: str, currency: str = "") -> Amount:
    """Read "25.50", "£25.50", "1.250,00 eur" or "JPY 500"."""
    found = re.fullmatch(r"([^\d.,]*)([\d.,][\d.,'\u2019 ]*)(\D*)", _tidy(text).upper())
    if not found:
        raise ValueError(f"{text!r} is not an amount: write it like 25.50 or £25.50")
    # In "$25 CAD" the code says which dollar.
    if sign := found[3].strip() or found[1].strip():
        if sign not in _currencies():
            raise ValueError(f"{sign!r} is not a currency: use a code such as USD or EUR")
        currency = _currencies()[sign]
    return Amount(Money.parse(found[2].strip(), currency or "USD").major, currency)


def amount_filter(text: str) -> Q:
    """Match actions against "25.50", "> £100", "under 20" or "100 - 200 USD"."""
    words = _tidy(text).lower()
    for sign, lookup in _COMPARISONS.items():
        if words.startswith(sign):
            return _compare(lookup, parse_amount(words.removeprefix(sign)))
    ends = re.split(r"\.\.|[-\u2013]| to ", words)
    if len(ends) != 2 or not all(ends):
        return _compare("exact", parse_amount(words))
    high = parse_amount(ends[1])
    low = parse_amount(ends[0], high.currency)
    if low.major > high.major:
        raise ValueError(f"{text!r} runs backwards: put the smaller amount first")
    return _compare("gte", low) & _compare("lte", high)


def _compare(lookup: str, amount: Amount) -> Q:
    matches = Q()
    for exponent in (0, 2, 3, 4):
        minor = amount.major.scaleb(exponent)
        if minor == int(minor):
            matches |= Q(exponent=exponent, **{f"amount__{lookup}": int(minor)})
        elif lookup != "exact":
            side = "gt" if lookup.startswith("g") else "lte"
            matches |= Q(exponent=exponent, **{f"amount__{side}": int(minor)})
    return matches & Q(currency=amount.currency) if amount.currency else matches


def parse_period(text: str) -> Period:
    """Read "today", "7 days ago", "25 Dec", "Dec 2026" or "2026-12-25 14:30" in the current zone.

    The period is as long as what was typed is precise, so "until 25 Dec" takes in that whole day.
    """
    words = _tidy(text)
    now = timezone.localtime()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if (back := {"today": 0, "yesterday": 1}.get(words.lower())) is not None:
        return Period(midnight - timedelta(back), midnight - timedelta(back - 1))
    if ago := re.fullmatch(r"(\d+ ?(?:[mhdw]|min|minute|hour|day|week)s?)(?: ago)?", words.lower()):
        moment = timezone.now() - parse_duration(ago[1])
        return Period(moment, moment)
    if not re.search(r"\d{4}|[A-Za-z]{3}|\d[/.-]\d", words):
        raise _not_a_date(text)
    start = _read_date(words, datetime(now.year, 1, 1))  # noqa: DTZ001
    if not re.match(r"\d{4}", words):
        other = _read_date(words, datetime(now.year, 1, 1), dayfirst=True)  # noqa: DTZ001
        if other != start:
            raise ValueError(
                f"{text!r} could be {other.day} {other:%B} or {start.day} {start:%B}: "
                f"write {other:%Y-%m-%d} or {start:%Y-%m-%d}"
            )
    # Whatever was typed comes out the same under two different defaults.
    probe = _read_date(words, datetime(now.year, 12, 2, 1, 1, 1))  # noqa: DTZ001
    unit = next(u for u in _PRECISIONS if getattr(start, u) == getattr(probe, u))
    # A weekday alone fixes no month, and would be read as a whole year.
    if start.month != probe.month and not (unit == "year" and words.isdecimal()):
        raise _not_a_date(text)
    if not re.search(r"\d{4}", words) and start.year == now.year and start.date() > now.date():
        start -= relativedelta(years=1)
    start = start if start.tzinfo else timezone.make_aware(start)
    return Period(start, start + relativedelta(**{f"{unit}s": 1}))  # type: ignore[arg-type]


def _read_date(words: str, default: datetime, *, dayfirst: bool = False) -> datetime:
    # dateutil reads "UTC+2" as POSIX does, which is the opposite of what people mean.
    spelt = re.sub(r"(?i)(?:UTC|GMT) ?(?=[+-])", "", words.replace("\u2212", "-"))
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            moment = parser.parse(spelt, default=default, dayfirst=dayfirst)
        moment.utcoffset()
    except parser.UnknownTimezoneWarning:
        raise ValueError(f"{words!r} names a time zone: give its offset, like -05:00") from None
    except (ValueError, ArithmeticError):
        raise _not_a_date(words) from None
    if not 1970 <= moment.year <= 9000:
        raise _not_a_date(words)
    return moment


def _not_a_date(text: str) -> ValueError:
    return ValueError(f"{text!r} is not a date: write it like 2026-03-31, 31 Mar or yesterday")
