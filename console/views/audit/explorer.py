from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from approvals.audit.progress import standing_result
from approvals.models import Event
from console.access import roles
from console.paging import page_of
from console.views.audit.forms import EXPORTS, FilterForm
from console.views.audit.lines import Line


@roles("compliance")
@require_safe
def explorer(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    page = None
    if form.is_valid():
        events = form.filters().events().select_related("personal")
        page = page_of(events, request, ("-at", "-id"))
    context = {
        "form": form,
        "page": page,
        "lines": [Line(event) for event in page.rows] if page else [],
        "exports": EXPORTS,
        "check": standing_result(),
    }
    return render(request, "audit/explorer.html", context, status=200 if page else 400)


@roles("compliance")
@require_safe
def event(request: HttpRequest, event_id: int) -> HttpResponse:
    found = get_object_or_404(Event.objects.select_related("personal", "leaf"), id=event_id)
    return render(request, "audit/event.html", {"line": Line(found), "event": found})
