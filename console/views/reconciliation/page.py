from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from approvals.config.active import active
from approvals.models.reconciliation import UNEXPLAINED, Finding, Reconciliation
from approvals.policy.visibility import visible_to
from approvals.reconciliation import findings, runs
from approvals.reconciliation.comparison import PERIOD
from approvals.values.errors import Invalid, Refusal
from console.access import is_htmx, leave_for, person, roles
from console.paging import page_of


class ViewForm(forms.Form):
    view = forms.ChoiceField(choices=[("closed", "closed")], required=False)
    # The last run before the one that this person is waiting for.
    last_run = forms.IntegerField(required=False)


@roles(*findings.ROLES)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    form = ViewForm(request.GET)
    if not form.is_valid():
        raise BadRequest("This address is not one of the Reconciliation page's.")
    after, closed = form.cleaned_data["last_run"], bool(form.cleaned_data["view"])
    lines = runs.last_runs(active())
    full_runs = [run for *_, hourly, run in lines if not hourly]
    running = after is not None and any(not run or run.pk <= after for run in full_runs)
    if is_htmx(request):
        return HttpResponse(status=204) if running else leave_for(request, request.path)
    visible = visible_to(person(request), through="action")
    shown = Finding.objects.filter(visible, ~UNEXPLAINED if closed else UNEXPLAINED)
    context = {
        "lines": lines,
        "by_hand": active().by_hand,
        "running": running,
        "closed": closed,
        "some_are_hidden": bool(visible),
        "compared": any(run and run.result == run.Result.COMPARED for run in full_runs),
        "before_set_up": 0 if closed else findings.before_set_up().count(),
        "days": PERIOD.days,
        "page": page_of(shown.select_related("explanation__personal"), request, ["-id"], size=25),
    }
    return render(request, "reconciliation/index.html", context)


@roles(*findings.ROLES)
@require_POST
def run(request: HttpRequest) -> HttpResponse:
    last = Reconciliation.objects.order_by("-id").values_list("id", flat=True).first()
    runs.request_run(by=person(request).actor)
    return redirect(reverse("reconciliation:index", query={"last_run": last or 0}))


@roles(*findings.ROLES)
@require_POST
def explain_earlier(request: HttpRequest) -> HttpResponse:
    count = findings.explain_before_set_up(by=person(request))
    messages.success(request, f"Marked as made before Secondkey was set up: {count:,}.")
    return redirect("reconciliation:index")


@roles(*findings.ROLES)
@require_POST
def explain(request: HttpRequest, finding_id: int) -> HttpResponse:
    visible = visible_to(person(request), through="action")
    if visible and not Finding.objects.filter(visible, id=finding_id).exists():
        raise Http404
    note = request.POST.get("note", "")
    try:
        findings.explain(finding_id, by=person(request), note=note)
        messages.success(request, "It is marked as explained, and your note is in the audit log.")
    except Invalid as refusal:
        context = {
            "finding_id": finding_id,
            "note": note,
            "error": refusal.message,
        }
        return render(request, "reconciliation/explain.html", context, status=422)
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("reconciliation:index")
