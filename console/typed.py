"""Amounts and dates as people type them. Each parser raises ValueError rather than guess."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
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
from approvals.money import Money, TwoReadings

MOST_TYPED = 100
_COMPARISONS = {
    **{">=": "gte", "≥": "gte", "at least": "gte", ">": "gt", "over": "gt"},
    **{"<=": "lte", "≤": "lte", "at most": "lte", "<": "lt", "under": "lt", "=": "exact"},
}
_PRECISIONS = ("second", "minute", "hour", "day", "month", "year")
# Every day and month exists in these, and at least once in any run of `_LEAP_GAP` years.
_LEAP_YEARS = (2024, 2028)
_LEAP_GAP = 9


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
    A date with no year is the latest one up to today.
    """
    words = _tidy(text)
    return _fixed(words) or _latest(words)


def parse_end(text: str, since: Period | None) -> Period:
    """The last part of a period. With no year, it is the first such date from `since` on."""
    words = _tidy(text)
    if fixed := _fixed(words):
        return fixed
    if since:
        # From the year before, since the two may be in different zones.
        years = range(since.start.year - 1, since.start.year + _LEAP_GAP)
        if found := next((it for it in _occurrences(words, years) if it.end > since.start), None):
            return found
        raise _not_a_date(words)
    latest, this_year = _latest(words), timezone.localdate().year
    if latest.start.year != this_year:
        # "31 Dec" means the last one in January, and the coming one in December.
        raise ValueError(
            f"{words!r} has not come yet in {this_year}: add the year that you mean, "
            f"such as {latest.start.year} or {this_year}"
        )
    return latest


def two_readings(text: str) -> str:
    """For text that may be anything: why it is no clear amount or date, if it is nearly one."""
    for read in (amount_filter, parse_period):
        try:
            read(text)
        except TwoReadings as error:
            return f"{error}."
        except ValueError:
            continue
        break
    return ""


def _fixed(words: str) -> Period | None:
    """None for a date that has no year."""
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    if (back := {"today": 0, "yesterday": 1}.get(words.lower())) is not None:
        return Period(midnight - timedelta(back), midnight - timedelta(back - 1))
    if ago := re.fullmatch(r"(\d+ ?(?:[mhdw]|min|minute|hour|day|week)s?)(?: ago)?", words.lower()):
        moment = timezone.now() - parse_duration(ago[1])
        return Period(moment, moment)
    if not re.search(r"\d{4}|[A-Za-z]{3}|\d[/.-]\d", words):
        raise _not_a_date(words)
    return _in_year(words, midnight.year) if _has_year(words) else None


def _latest(words: str) -> Period:
    today = timezone.localdate()
    past = _occurrences(words, range(today.year, today.year - _LEAP_GAP, -1))
    return next(period for period in past if period.start.date() <= today)


def _has_year(words: str) -> bool:
    one, other = (_in_year(words, year).start.year for year in _LEAP_YEARS)
    # dateutil takes any spare number for the year, such as the 14 of "31 Mar 14.30".
    if one == other and str(one) not in words:
        raise ValueError(
            f"{words!r} is not a date: write one day, with any year in full and any time with "
            "a colon, like 31 Mar 2026 14:30"
        )
    return one == other


def _occurrences(words: str, years: Iterable[int]) -> Iterator[Period]:
    for year in years:
        with suppress(ValueError):  # 29 February
            yield _in_year(words, year)


def _in_year(words: str, year: int) -> Period:
    """`year` counts only if the words have none."""
    readings: dict[datetime, bool] = {}
    for dayfirst in (False,) if re.match(r"\d{4}", words) else (False, True):
        try:
            readings[_read_date(words, datetime(year, 1, 1), dayfirst)] = dayfirst  # noqa: DTZ001
        except ValueError as error:
            problem = error
    if not readings:
        raise problem
    if len(readings) > 1:
        start, other = readings
        raise TwoReadings(
            f"{words!r} could be {other.day} {other:%B} or {start.day} {start:%B}: "
            f"write {_spelt(other, words)} or {_spelt(start, words)}"
        )
    [(start, dayfirst)] = readings.items()
    # Whatever was typed comes out the same under two different defaults.
    probe = _read_date(words, datetime(year, 12, 2, 1, 1, 1), dayfirst)  # noqa: DTZ001
    unit = next(u for u in _PRECISIONS if getattr(start, u) == getattr(probe, u))
    # A weekday alone fixes no month, and would be read as a whole year.
    if start.month != probe.month and not (unit == "year" and words.isdecimal()):
        raise _not_a_date(words)
    start = start if start.tzinfo else timezone.make_aware(start)
    return Period(start, start + relativedelta(**{f"{unit}s": 1}))  # type: ignore[arg-type]


def _spelt(day: datetime, words: str) -> str:
    has_year = re.search(r"\d{4}|\d[/.-]\d+[/.-]\d", words)
    return f"{day:%Y-%m-%d}" if has_year else f"{day.day} {day:%b}"


def _read_date(words: str, default: datetime, dayfirst: bool) -> datetime:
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
