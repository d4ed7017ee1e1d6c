"""How long personal parts are kept, and the legal holds that keep them longer."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from approvals.audit.record import MAX_LABEL_LENGTH
from approvals.audit.wording import describe
from approvals.compliance import legal_holds
from approvals.config.active import active
from approvals.models import Event
from approvals.models.legal_holds import LegalHold
from approvals.values.durations import in_words
from approvals.values.errors import Refusal
from console.access import person, roles
from console.paging import page_of
from console.text import plain


class HoldForm(forms.Form):
    subject = forms.CharField(
        label="Customer or action ID",
        help_text="For a guest, who has no customer ID, give the payment's.",
        max_length=MAX_LABEL_LENGTH,
    )
    reference = forms.CharField(
        label="Matter",
        help_text="A case number. It is kept for good, so leave personal details out.",
        max_length=legal_holds.MAX_REFERENCE_LENGTH,
    )


@roles("compliance")
@require_http_methods(["GET", "HEAD", "POST"])
def retention(request: HttpRequest) -> HttpResponse:
    is_sent = request.method == "POST"
    form = HoldForm(request.POST) if is_sent else HoldForm(initial=request.GET.dict())
    if form.is_valid():
        subject, reference = form.cleaned_data["subject"], form.cleaned_data["reference"]
        try:
            hold = legal_holds.place(subject, by=person(request).actor, reference=reference)
        except Refusal as refusal:
            form.add_error("subject", refusal.message)
        else:
            messages.success(request, f"{plain(hold.subject)} is on hold.")
            return redirect("audit:retention")
    period = active().retention.personal
    last_run = Event.objects.filter(type="retention.ran").order_by("at").last()
    shows_released = "released" in request.GET
    holds = LegalHold.objects.filter(released_at__isnull=not shows_released)
    context = {
        "form": form,
        "period": period and in_words(period),
        "last_run": last_run,
        "last_result": last_run and describe(last_run),
        "shows_released": shows_released,
        "page": page_of(holds, request, ["-id"]),
    }
    return render(request, "audit/retention.html", context, status=400 if is_sent else 200)


@roles("compliance")
@require_POST
def release(request: HttpRequest, hold_id: int) -> HttpResponse:
    try:
        hold = legal_holds.release(hold_id, by=person(request).actor)
        messages.success(request, f"The hold on {plain(hold.subject)} is released.")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("audit:retention")
