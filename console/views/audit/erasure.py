from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from approvals.compliance.erasure import open_actions, request_erasure, withdraw_erasure
from approvals.errors import NotFound, Refusal
from approvals.models.audit import Erasure
from console.access import person, roles
from console.text import plain
from console.views.audit.forms import ErasureForm

MOST_LISTED = 50


@roles("compliance")
@require_http_methods(["GET", "HEAD", "POST"])
def erasure(request: HttpRequest) -> HttpResponse:
    given = request.POST if request.method == "POST" else None
    form = ErasureForm(given, initial={"customer": request.GET.get("customer", "")})
    if form.is_valid():
        customer, reference = form.cleaned_data["customer"], form.cleaned_data["reference"]
        try:
            asked = request_erasure(customer, by=person(request).actor, reference=reference)
        except Refusal as refusal:
            form.add_error("customer" if isinstance(refusal, NotFound) else None, refusal.message)
        else:
            if asked.done_at:
                messages.success(request, f"The personal details of {plain(customer)} are erased.")
            else:
                messages.info(request, "It runs by itself once their open actions are finished.")
            return redirect("audit:erasure")
    latest = Erasure.objects.order_by(F("done_at").desc(nulls_first=True), "-id")[:MOST_LISTED]
    listed = [(one, [] if one.done_at else open_actions(one.customer_id)[:5]) for one in latest]
    context = {"form": form, "erasures": listed}
    return render(request, "audit/erasure.html", context, status=400 if form.errors else 200)


@roles("compliance")
@require_POST
def withdraw(request: HttpRequest, erasure_id: int) -> HttpResponse:
    try:
        withdraw_erasure(erasure_id, by=person(request).actor)
        messages.success(request, "The erasure is withdrawn. Nothing was erased.")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("audit:erasure")
