"""Amounts and dates as people type them. Each parser raises ValueError rather than guess."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import iso4217
from babel.numbers import get_currency_symbol
from dateutil import parser
from dateutil.relativedelta import relativedelta
from django.db.models import Q
from django.utils import timezone

from approvals.values.durations import parse_duration
from approvals.values.money import Money, TwoReadings

MAX_TYPED_LENGTH = 100
_COMPARISONS = {
    **{">=": "gte", "≥": "gte", "at least": "gte", ">": "gt", "over": "gt"},
    **{"<=": "lte", "≤": "lte", "at most": "lte", "<": "lt", "under": "lt", "=": "exact"},
}
_UNITS = ("year", "month", "day", "hour", "minute", "second")
# They differ in every unit, and both are in leap years, so that 29 February can be read.
_DEFAULTS = (datetime(2024, 1, 1), datetime(2028, 12, 2, 1, 1, 1))  # noqa: DTZ001


class Amount(NamedTuple):
    major: Decimal
    # Empty if none was typed.
    currency: str


class Period(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime


def _tidy(text: str) -> str:
    if len(text) > MAX_TYPED_LENGTH:
        raise ValueError(f"That is too long: use at most {MAX_TYPED_LENGTH} characters")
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
    today = timezone.localdate()
    periods = _periods(_tidy(text), today.year)
    return max((period for period in periods if period.start.date() <= today), default=periods[0])


def parse_end(text: str, since: Period | None) -> Period:
    """The last part of a period. With no year, it is the first such date from `since` on."""
    this_year = timezone.localdate().year
    periods = _periods(_tidy(text), since.start.year if since else this_year)
    if since:
        return next((period for period in periods if period.end > since.start), periods[0])
    latest = parse_period(text)
    if len(periods) > 1 and latest.start.year != this_year:
        # "31 Dec" means the last one in January, and the coming one in December.
        raise ValueError(
            f"{text!r} has not come yet in {this_year}: add the year that you mean, "
            f"such as {latest.start.year} or {periods[periods.index(latest) + 1].start.year}"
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


def _periods(words: str, near_year: int) -> list[Period]:
    """What the words can mean, in order: one period, or one a year if they give no year."""
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    if (back := {"today": 0, "yesterday": 1}.get(words.lower())) is not None:
        return [Period(midnight - timedelta(back), midnight - timedelta(back - 1))]
    if ago := re.fullmatch(r"(\d+ ?(?:[mhdw]|min|minute|hour|day|week)s?)(?: ago)?", words.lower()):
        moment = timezone.now() - parse_duration(ago[1])
        return [Period(moment, moment)]
    start, given = _read_date(words)
    years = [start.year] if "year" in given else range(near_year - 8, near_year + 9)
    length = relativedelta(**{f"{given[-1]}s": 1})  # type: ignore[arg-type]
    starts = (start + relativedelta(year=year) for year in years)
    # In most years, 29 February has become the 28th.
    return [Period(one, one + length) for one in starts if one.day == start.day]


def _read_date(words: str) -> tuple[datetime, list[str]]:
    """The moment, and the units of it that were typed: those that no default changes."""
    # dateutil reads "UTC+2" as POSIX does, which is the opposite of what people mean.
    spelt = re.sub(r"(?i)(?:UTC|GMT) ?(?=[+-])", "", words.replace("\u2212", "-"))
    readings = {}
    for dayfirst in (False,) if re.match(r"\d{4}", words) else (True, False):
        with suppress(parser.ParserError, ArithmeticError):
            start, probe = (
                parser.parse(spelt, default=default, dayfirst=dayfirst, tzinfos=_zone)
                for default in _DEFAULTS
            )
            given = readings[start] = [u for u in _UNITS if getattr(start, u) == getattr(probe, u)]
    if len(readings) > 1:
        days = " or ".join(f"{day:%-d %B}" for day in readings)
        advice = " or ".join(f"{day:{'%F' if 'year' in given else '%-d %b'}}" for day in readings)
        raise TwoReadings(f"{words!r} could be {days}: write {advice}")
    for start, given in readings.items():
        # dateutil takes any spare number for the year, and a weekday alone for a date.
        sound_year = "year" not in given or (str(start.year) in words and 1970 <= start.year < 9001)
        sound_day = "day" in given or start.day == 1
        if sound_year and sound_day and ("month" in given or words == str(start.year)):
            return start, given
    raise ValueError(f"{words!r} is not a date: write it like 2026-03-31 14:30 or yesterday")


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if offset is None and not name:
        return timezone.get_current_timezone()
    if offset is None or abs(offset) >= 24 * 3600:
        raise ValueError("That time zone is not clear: give its offset, like -05:00")
    return timezone.get_fixed_timezone(timedelta(seconds=offset))
