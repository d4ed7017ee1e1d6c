from functools import cache
from zoneinfo import available_timezones

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals.access import people
from approvals.config.active import active
from console.access import person, signed_in
from console.signin.second_factor import devices_of
from console.views.manage.access_wording import limits_in_words


@cache
def _zones() -> list[tuple[str, str]]:
    places = sorted(zone for zone in available_timezones() if "/" in zone and "Etc/" not in zone)
    return [("", "Follow my browser"), *((z, z.replace("_", " ")) for z in ["UTC", *places])]


class TimeZoneForm(forms.Form):
    time_zone = forms.ChoiceField(choices=_zones, required=False, label="Show times in")


@signed_in
def index(request: HttpRequest) -> HttpResponse:
    me = person(request)
    form = TimeZoneForm(request.POST or None, initial={"time_zone": me.time_zone})
    if form.is_valid():
        me.time_zone = form.cleaned_data["time_zone"]
        me.save(update_fields=["time_zone"])
        messages.success(request, "Your time zone is saved.")
        return redirect("manage:profile")
    context = {
        "form": form,
        "limits": limits_in_words(me, active()),
        "devices": devices_of(request),
        "single_sign_on": people.uses_single_sign_on(me),
    }
    return render(request, "manage/profile.html", context)
