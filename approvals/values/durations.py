"""Lengths of time as people write them: "20s", "1h 30m", "7 days"."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator

_SECONDS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,3})?)\s*([a-z]+)\s*"
LONGEST = timedelta(days=3650)


def parse_duration(text: object) -> timedelta:
    if isinstance(text, timedelta):
        return text
    words = str(text).strip().lower()
    parts = re.findall(_PART, words)
    if not re.fullmatch(f"(?:{_PART})+", words) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f'{text!r} is not a length of time: write it like "20s", "15m" or "7d"')
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not 0 < seconds <= LONGEST.total_seconds():
        raise ValueError(f"{text!r} must be more than zero and at most {LONGEST.days} days")
    return timedelta(seconds=seconds)


def in_words(length: timedelta) -> str:
    seconds = int(length.total_seconds())
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds % size == 0 and seconds > size:
            return f"{seconds // size} {unit}s"
    return "1 second" if seconds == 1 else f"{seconds} seconds"


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
