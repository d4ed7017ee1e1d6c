"""Filters and tags for every page: `{% load console %}`."""

from datetime import datetime, timedelta
from typing import Any

from django import template
from django.forms import BoundField
from django.template import Context
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html

from approvals.models import Action, User
from approvals.policy.visibility import may_see
from approvals.values.money import Money
from approvals.values.states import State
from console import text
from console.views import shell

register = template.Library()
register.filter("inert", text.inert)
register.filter("plain", text.plain)
register.filter("words", text.words)

_STATES = {
    State.PENDING: ("Waiting", "neutral"),
    State.NEEDS_INFO: ("Asked", "info"),
    State.APPROVED: ("Approved", "info"),
    State.EXECUTING: ("Running", "info"),
    State.UNKNOWN: ("Unknown", "warning"),
    State.SUBMITTED: ("Submitted", "info"),
    State.SUCCEEDED: ("Succeeded", "success"),
    State.FAILED: ("Failed", "danger"),
}
_UNITS = (("days", 86400, 2), ("h", 3600, 1), ("min", 60, 1))


@register.filter
def money(amount: int | Money | None, currency: str = "") -> str:
    """`action.money|money`, or minor units with their currency: `2550|money:"GBP"`."""
    if isinstance(amount, int):
        try:
            return str(Money.of(amount, currency.upper()))
        except ValueError:
            return f"{amount} minor units of {currency or 'an unknown currency'}"
    return str(amount or "")


def _in_full(moment: datetime) -> str:
    local = timezone.localtime(moment)
    offset = f"{local:%z}"
    return f"{local.day} {local:%b %Y, %H:%M:%S} {offset[:3]}:{offset[3:5]}"


def _time(moment: datetime, shown: str, *, relative: bool = False) -> str:
    return format_html(
        '<time datetime="{}" title="{} ({})"{}>{}</time>',
        timezone.localtime(moment).isoformat(timespec="seconds"),
        _in_full(moment),
        timezone.get_current_timezone_name(),
        " data-relative" if relative else "",
        shown,
    )


@register.filter
def stamp(moment: datetime | None) -> str:
    """For records: "31 Jan 2026, 23:30:05 -05:00"."""
    return _time(moment, _in_full(moment)) if moment else ""


@register.filter
def when(moment: datetime | None) -> str:
    """For lists: "31 Jan, 23:30", with the year if it is another, and the offset on hover."""
    if not moment:
        return ""
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localdate().year else f" {local.year}"
    return _time(moment, f"{local.day} {local:%b}{year}, {local:%H:%M}")


@register.filter
def lasting(span: timedelta) -> str:
    seconds = int(abs(span.total_seconds()))
    for unit, size, least in _UNITS:
        if seconds >= size * least:
            return f"{seconds // size} {unit}"
    return f"{seconds} s"


def _until(span: timedelta) -> str:
    """Days and hours go to the nearest, so that a new three-day deadline does not read as two."""
    for unit, size, least in _UNITS[:2]:
        if span.total_seconds() >= size * least:
            return f"{int(span.total_seconds() / size + 0.5)} {unit}"
    return lasting(span)


@register.filter
def ago(moment: datetime | None) -> str:
    """ "5 min ago" or "in 3 h". The browser keeps it current."""
    if not moment:
        return ""
    span = timezone.now() - moment
    if span < timedelta(seconds=-1):
        return _time(moment, f"in {_until(-span)}", relative=True)
    shown = "just now" if span < timedelta(minutes=1) else f"{lasting(span)} ago"
    return _time(moment, shown, relative=True)


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template, `.items` would give the value of a key named "items"."""
    return list(mapping.items())


@register.filter
def state_badge(state: str) -> str:
    label, tone = _STATES.get(state, (text.words(state), "muted"))  # type: ignore[call-overload]
    return format_html('<span class="badge dot {}" data-state="{}">{}</span>', tone, state, label)


@register.simple_tag
def icon(name: str) -> str:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>',
        static("console/icons.svg"),
        name,
    )


@register.filter
def seen_by(action: Action, viewer: User) -> bool:
    """For an action that a page mentions beside the one that it is about."""
    return may_see(viewer, action.queue)


@register.inclusion_tag("components/field.html")
def field(bound: BoundField) -> dict[str, Any]:
    return {"field": bound}


@register.simple_tag(takes_context=True)
def url_if_allowed(context: Context, route: str, *arguments: str) -> str:
    return shell.url_for(context["user"], route, *arguments)


@register.simple_tag(takes_context=True)
def navigation(context: Context) -> list[tuple[str, list[shell.Link]]]:
    return shell.navigation(context["user"], context["request"].path)


@register.inclusion_tag("components/notices.html", takes_context=True)
def standing_notices(context: Context) -> dict[str, Any]:
    return shell.standing_notices(context["user"])
