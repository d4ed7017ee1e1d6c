"""One number or text in its declared format. What does not fit the format is shown as it is."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from fractions import Fraction
from urllib.parse import urlsplit

from django.utils.html import format_html

from approvals.tools.money_fields import Unit
from approvals.values.money import exact, exponent_of
from approvals.values.redaction import MAX_EXACT_INTEGER
from console.templatetags.console import money, when
from console.text import inert, words

# Text that is longer than this, such as a message to send, gets the full width.
WORDY = 120
MAX_UNFOLDED_LINES = 12
# Printable ASCII but the backslash, so that no browser reads another host than a person does.
_PLAIN_URL = re.compile(r"https?://[!-\[\]-~]+")


def muted(text: str) -> str:
    return format_html('<span class="muted">{}</span>', text)


def is_long(text: str) -> bool:
    return len(text) > WORDY or "\n" in text.strip()


def amount(value: object, unit: Unit, currency: str) -> str | None:
    """None unless it is a whole number of minor units. Nothing is rounded."""
    with suppress(ValueError):
        decimals = exponent_of(currency.upper()) if unit == "major" else 0
        minor = Fraction(exact(value)) * 10**decimals
        if minor.denominator == 1 and abs(minor) <= MAX_EXACT_INTEGER:
            return inert(money(int(minor), currency))
    return None


def text_as(text: str, format: str) -> str:
    if not text.strip(" \t\r\n"):
        return muted("Only white space" if text else "Empty text")
    with suppress(ValueError, OverflowError):
        if format in _FORMATS and (shown := _FORMATS[format](text)):
            return shown
    look = "prose mono" if format == "code" else "prose"
    # Space at either end cannot be seen without an edge.
    look += " edged" if text != text.strip() and not is_long(text) else ""
    lines = text.split("\n")
    if len(lines) <= 2 * MAX_UNFOLDED_LINES:
        return format_html('<span class="{}">{}</span>', look, inert(text))
    first, rest = lines[:MAX_UNFOLDED_LINES], lines[MAX_UNFOLDED_LINES:]
    shown, folded = (
        format_html('<div class="{}">{}</div>', look, inert("\n".join(part)))
        for part in (first, rest)
    )
    return format_html("{}{}", shown, fold(f"{len(rest):,} more lines", folded))


def fold(summary: str, content: str) -> str:
    return format_html('<details class="more"><summary>{}</summary>{}</details>', summary, content)


def _time(text: str) -> str | None:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo:
        return when(moment)
    if ":" not in text:
        return None
    shown = f"{moment.day} {moment:%b %Y, %H:%M}"
    return format_html("{} {}", shown, muted("(no time zone)"))


def _date(text: str) -> str | None:
    day = date.fromisoformat(text)
    if day.isoformat() != text:
        return None
    return format_html('<time datetime="{}">{} {}</time>', text, day.day, f"{day:%b %Y}")


def _words(text: str) -> str | None:
    return inert(words(text)) if re.fullmatch(r"[a-z_]+", text) else None


def _link(text: str) -> str | None:
    if not _PLAIN_URL.fullmatch(text) or "@" in urlsplit(text).netloc:
        return None
    link = '<a class="prose" href="{}" target="_blank" rel="noopener noreferrer nofollow">{}</a>'
    return format_html(link, text, text)


_FORMATS: dict[str, Callable[[str], str | None]] = {
    "time": _time,
    "date": _date,
    "words": _words,
    "link": _link,
}
