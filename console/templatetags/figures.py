"""Filters for charts and their tables: `{% load figures %}`."""

from datetime import timedelta

from django import template

register = template.Library()


@register.filter
def percent(share: float | None) -> str:
    """Only none is 0% and only all is 100%: one rejection in a thousand still shows."""
    if share is None:
        return ""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


@register.filter
def span(length: timedelta | None) -> str:
    """To two units, as "1 h 55 min" is not "1 h"."""
    if length is None:
        return ""
    minutes, seconds = divmod(max(0, round(length.total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    first = next((place for place, (number, _) in enumerate(parts) if number), 0)
    return " ".join(f"{n} {unit}" for n, unit in parts[first : first + 2] if n) or "0 s"
