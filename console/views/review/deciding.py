"""The decision form: approve, reject, ask or amend, and then on to the next action."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from approvals.batches.applying import catch_up_beside
from approvals.lifecycle.deciding import amending, approving, decisions
from approvals.models import Action
from approvals.models.people import DECIDING_ROLES
from approvals.values.errors import Invalid, Refusal
from approvals.values.redaction import mask
from console.access import EVERY_ROLE, person, roles
from console.signin import second_factor
from console.views.review import order, page, work
from console.views.review.masking import tell_of_masking


@roles(*EVERY_ROLE)
@require_http_methods(["GET", "HEAD", "POST"])
def review(request: HttpRequest, action_id: str) -> HttpResponse:
    """Every role may read. Who may decide is the domain's to say, and it records each refusal."""
    if request.method != "POST":
        return page.show(request, action_id)
    page.find(action_id)
    is_work = "work" in request.POST
    try:
        action = (work.submit if is_work else _decide)(request, action_id)
    except Refusal as refusal:
        return page.show(request, action_id, refusal)
    tell_of_masking(request, " ".join(request.POST.get(n, "") for n in ("reason", "reference")))
    selection = page.selection_of(request)
    if is_work:
        return redirect(order.url_of(action_id, selection))
    following = order.next_to_decide(selection, person(request), after=action)
    return redirect(order.url_of(following or action_id, selection, decided=action_id))


def _decide(request: HttpRequest, action_id: str) -> Action:
    return decide(request, action_id, request.POST.getlist("decision"), request.POST.dict())


def decide(
    request: HttpRequest, action_id: str, decision: list[str], form: Mapping[str, Any]
) -> Action:
    """One action's decision, from its own page or from its thread's."""
    by = person(request)
    digest, seen, reason = (form.get(name, "") for name in ("digest", "seen", "reason"))
    match decision:
        case ["approve"] if form.get("code"):
            raise Invalid(
                "mixed_decision",
                "You chose a reason to reject, then pressed approve. Nothing was decided.",
            )
        case ["approve"]:
            catch_up_beside(action_id)
            return approving.approve(
                action_id,
                by=by,
                digest=digest,
                seen=seen,
                reason=reason,
                typed_amount=form.get("typed_amount", ""),
                approve_as=form.get("approve_as", ""),
                second_factor=second_factor.confirmed_recently(request),
            )
        case ["reject"]:
            code = form.get("code", "")
            return decisions.reject(
                action_id, by=by, digest=digest, seen=seen, reason=reason, code=code
            )
        case ["ask"]:
            return decisions.ask(action_id, by=by, digest=digest, question=reason)
    raise Invalid("no_decision", "No decision was given. Choose approve, reject or ask.")


@roles(*DECIDING_ROLES)
@require_POST
def amend(request: HttpRequest, action_id: str) -> HttpResponse:
    """The first post only reads the amount back. The second repeats that reading, and counts."""
    action, selection, form = page.find(action_id), page.selection_of(request), request.POST
    try:
        lower = amending.read_back(action, form.get("lower_amount", ""))
        if form.get("read_back") != str(lower.amount):
            context = {"action": action, "lower": lower, "typed": form, "selection": selection}
            context["difference"] = (action.amount or 0) - lower.amount
            context["why"] = mask(form.get("why_lower", ""))
            return render(request, "review/amend.html", context)
        amended = amending.amend(
            action_id,
            by=person(request),
            digest=form.get("digest", ""),
            amount=lower.amount,
            reason=form.get("why_lower", ""),
        )
    except Refusal as refusal:
        return page.show(request, action_id, refusal)
    return page.go_to_replacement(request, amended)
