from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from approvals.compliance.erasure import request_erasure, withdraw_erasure
from approvals.compliance.holdings import Holdings, find_customer
from approvals.compliance.legal_holds import holds_against
from approvals.models import Action
from approvals.models.audit import Erasure
from approvals.models.legal_holds import LegalHold
from approvals.values.errors import Refusal
from console.access import person, roles
from console.text import plain
from console.views.audit.forms import ErasureForm

MAX_ERASURES_LISTED = 50


@roles("compliance")
@require_http_methods(["GET", "HEAD", "POST"])
def erasure(request: HttpRequest) -> HttpResponse:
    """A plain POST erases. The form's first button posts to `?preview`, which only looks."""
    if request.method != "POST":
        return _preview(request, request.GET)
    typed = request.POST.get("customer", "").strip()
    # Whoever changes the id after a preview has not seen what that one would remove.
    if "preview" in request.GET or request.POST.get("previewed", typed) != typed:
        return _preview(request, request.POST)
    form = ErasureForm(request.POST)
    if form.is_valid():
        reference = form.cleaned_data["reference"]
        try:
            asked = request_erasure(typed, by=person(request).actor, reference=reference)
        except Refusal as refusal:
            form.add_error("customer", refusal.message)
        else:
            _report(request, asked)
            return redirect("audit:erasure")
    return _page(request, form, typed if "previewed" in request.POST else "")


def _preview(request: HttpRequest, given: QueryDict) -> HttpResponse:
    form = ErasureForm(initial=given.dict())
    return _page(request, form, given.get("customer", "").strip())


def _report(request: HttpRequest, asked: Erasure) -> None:
    erased = f"The personal details of {plain(asked.customer_id)} are erased"
    if not asked.done_at and holds_against(Holdings(asked.customer_id)):
        messages.warning(request, "Nothing was erased: a legal hold keeps it until it is released.")
    elif not asked.done_at:
        messages.info(request, "It runs by itself once their open actions are finished.")
    elif Holdings(asked.customer_id).remnants:
        messages.warning(request, f"{erased}, except for the text below, which remains.")
    else:
        messages.success(request, f"{erased}.")


def _page(request: HttpRequest, form: ErasureForm, previewed: str) -> HttpResponse:
    held, problem = None, ""
    if previewed:
        try:
            held = Holdings(find_customer(previewed))
        except Refusal as refusal:
            problem = refusal.message
    latest = Erasure.objects.order_by(F("done_at").desc(nulls_first=True), "-id")[
        :MAX_ERASURES_LISTED
    ]
    last_done = Erasure.objects.exclude(done_at=None).order_by("done_at").last()
    context = {
        "form": form,
        "previewed": previewed,
        "held": held,
        "problem": "" if form.errors else problem,
        "last_erased": Holdings(last_done.customer_id) if last_done and not previewed else None,
        "holds": holds_against(held) if held else [],
        "erasures": [(one, *_in_its_way(one)) for one in latest],
    }
    is_refused = form.errors or (problem and request.method == "POST")
    return render(request, "audit/erasure.html", context, status=400 if is_refused else 200)


def _in_its_way(erasure: Erasure) -> tuple[list[Action], list[LegalHold]]:
    if erasure.done_at:
        return [], []
    held = Holdings(erasure.customer_id)
    return list(held.open_actions()[:5]), holds_against(held)


@roles("compliance")
@require_POST
def withdraw(request: HttpRequest, erasure_id: int) -> HttpResponse:
    try:
        withdraw_erasure(erasure_id, by=person(request).actor)
        messages.success(request, "The erasure is withdrawn. Nothing was erased.")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("audit:erasure")
