from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from approvals.audit.copies import VARIABLE
from approvals.audit.progress import standing_result
from approvals.audit.sealing import latest_checkpoint
from approvals.audit.working_rows import MAX_CLOCK_GAP
from approvals.models.audit import LogCheck
from approvals.models.events import Event, Unsealed
from approvals.runtime.wake import wake
from console.access import person, roles
from console.views.audit.lines import Line

_TURNING_POINTS = (
    *("audit.verification_failed", "audit.log_started", "audit.key_rotated", "audit.key_retired"),
    *("audit.copy_failed", "audit.copy_resumed"),
)


@roles("compliance", "admin")
@require_safe
def integrity(request: HttpRequest) -> HttpResponse:
    notable = Event.objects.filter(type__in=_TURNING_POINTS).order_by("-at", "-id")[:10]
    context = {
        **_results(),
        "checkpoint": latest_checkpoint(),
        "waiting_since": Unsealed.objects.order_by("pk")
        .values_list("event__at", flat=True)
        .first(),
        "clock_gap_minutes": MAX_CLOCK_GAP // timedelta(minutes=1),
        "variable": VARIABLE,
        "notable": [Line(event) for event in notable],
    }
    return render(request, "audit/integrity.html", context)


@roles("compliance", "admin")
@require_safe
def result(request: HttpRequest) -> HttpResponse:
    return render(request, "audit/integrity_result.html", _results())


@roles("compliance", "admin")
@require_POST
def verify_now(request: HttpRequest) -> HttpResponse:
    wake("secondkey.verify_log", person(request).username, queue="background")
    messages.info(request, "A worker has been asked to verify the log. The result will show here.")
    return redirect("audit:integrity")


@roles("compliance", "admin")
@never_cache
@require_safe
def checkpoint(request: HttpRequest) -> HttpResponse:
    if not (last := latest_checkpoint()):
        raise Http404("Nothing is sealed yet.")
    name = f"secondkey-log-{last.log}-{last.size}.checkpoint"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(last.note, content_type="text/plain; charset=utf-8", headers=headers)


def _results() -> dict[str, Any]:
    latest = LogCheck.objects.in_bulk()
    return {
        "check": standing_result(),
        "full": latest.get(LogCheck.Kind.VERIFY),
        "hourly": latest.get(LogCheck.Kind.HOURLY),
        "copy": latest.get(LogCheck.Kind.COPY),
    }
