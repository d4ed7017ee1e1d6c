"""A person names a deputy for the days that they are away."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from approvals.access import cover
from approvals.models import Role, User
from approvals.models.people import DECIDING_ROLES
from approvals.policy.authority import deciders
from approvals.values.errors import NotFound, Refusal
from console.access import person, roles

_FIELD_OF = {"invalid_period": "last_day", "already_covered": "last_day"}


def _day(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        error_messages={"invalid": "Write it as year, month and day, like 2027-03-25."},
    )


class CoverForm(forms.Form):
    deputy = forms.ChoiceField(
        error_messages={"invalid_choice": "Choose another active analyst or senior."}
    )
    first_day = _day("First day away")
    last_day = _day("Last day away")

    def __init__(self, data: Any, me: User) -> None:
        super().__init__(data, initial={"first_day": timezone.localdate()})
        others = [(one.username, one.username) for one in deciders() if one != me]
        self.fields["deputy"].choices = [("", "Choose a colleague"), *others]  # type: ignore[attr-defined]

    def clean_first_day(self) -> datetime:
        return _start_of(self.cleaned_data["first_day"])

    def clean_last_day(self) -> datetime:
        return _start_of(self.cleaned_data["last_day"], days_later=1)


def _start_of(day: date, days_later: int = 0) -> datetime:
    """In the person's own time zone."""
    if abs(day.year - timezone.localdate().year) > 2:
        raise forms.ValidationError("Check the year.")
    return timezone.make_aware(datetime.combine(day + timedelta(days_later), time.min))


@roles(*DECIDING_ROLES)
@require_http_methods(["GET", "HEAD", "POST"])
def mine(request: HttpRequest) -> HttpResponse:
    me = person(request)
    form = CoverForm(request.POST or None, me)
    if form.is_valid():
        typed = form.cleaned_data
        try:
            named = cover.name_deputy(
                typed["deputy"], by=me, since=typed["first_day"], until=typed["last_day"]
            )
        except Refusal as refusal:
            form.add_error(_FIELD_OF.get(refusal.code, "deputy"), refusal.message)
        else:
            messages.success(request, f"{named.deputy} will cover for you on those days.")
            return redirect("controls:cover")
    context = {
        "form": form,
        "covers": cover.not_over().filter(Q(absent=me) | Q(deputy=me)),
        "now": timezone.now(),
        "zone": timezone.get_current_timezone_name(),
        "longest": cover.LONGEST.days,
    }
    return render(request, "controls/cover.html", context, status=422 if form.errors else 200)


@roles(*DECIDING_ROLES, Role.ADMIN)
@require_POST
def end(request: HttpRequest, cover_id: int) -> HttpResponse:
    me = person(request)
    try:
        ended = cover.end_cover(cover_id, by=me)
    except NotFound:
        raise Http404 from None
    messages.success(request, f"{ended.deputy} no longer covers for {ended.absent}.")
    is_theirs = me.decides and me in (ended.absent, ended.deputy)
    return redirect("controls:cover" if is_theirs else "controls:teams")
