"""The days that the page covers, in the viewer's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from console.typed import parse_end, parse_period

PRESETS = {1: "Today", 7: "7 days", 30: "30 days", 90: "90 days", 365: "12 months"}
USUAL_DAYS = 30
MAX_DAYS = 366


@dataclass(frozen=True)
class Period:
    first: date
    last: date

    @classmethod
    def ending_today(cls, days: int) -> "Period":
        today = timezone.localdate()
        return cls(today - timedelta(days=days - 1), today)

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def query(self) -> str:
        return f"first={self.first}&last={self.last}"

    @property
    def start(self) -> datetime:
        return midnight(self.first)

    @property
    def end(self) -> datetime:
        return midnight(self.last + timedelta(days=1))


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())


def _days_of(first: str, last: str) -> tuple[date | None, date | None]:
    """The two ends. "Dec 2026" begins on the 1st and ends on the 31st."""
    try:
        since = parse_period(first) if first else None
        until = parse_end(last, since) if last else None
    except ValueError as error:
        raise forms.ValidationError(f"{error}.") from None
    return (
        timezone.localdate(since.start) if since else None,
        timezone.localdate(max(until.start, until.end - timedelta.resolution)) if until else None,
    )


class PeriodForm(forms.Form):
    days = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MAX_DAYS,
        error_messages=dict.fromkeys(
            ("invalid", "min_value", "max_value"), f"Choose from 1 to {MAX_DAYS} days."
        ),
    )
    first = forms.CharField(required=False)
    last = forms.CharField(required=False)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        since, until = _days_of(given.get("first", ""), given.get("last", ""))
        today = timezone.localdate()
        last = min(until, today) if until else today
        first = since or last - timedelta((given.get("days") or USUAL_DAYS) - 1)
        period = Period(first, last)
        if period.days < 1:
            raise forms.ValidationError("The first day must not be after the last day, or today.")
        if period.days > MAX_DAYS:
            raise forms.ValidationError(f"Choose a period of at most {MAX_DAYS} days.")
        return {"period": period}
