"""Deciding many actions: totals first, then a result for each."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from approvals.errors import Refusal
from approvals.lifecycle import decisions
from approvals.lifecycle.refusals import MOST_TEXT
from approvals.models import Action, User
from approvals.models.people import DECIDING_ROLES
from approvals.policy.authority import Panel
from approvals.states import WAITING, State
from console.access import person, roles
from console.views.review.flags import warning_flag
from console.views.review.page import selection_of
from console.views.review.queue import totals_of

MOST_AT_ONCE = 200


@dataclass
class Item:
    action: Action
    # Why it is left out, or was refused.
    problem: str = ""

    @property
    def seen(self) -> str:
        return decisions.snapshot(self.action)


@roles(*DECIDING_ROLES)
@require_POST
def bulk(request: HttpRequest) -> HttpResponse:
    form, selection, by = request.POST, selection_of(request), person(request)
    decision, ids = form.get("decision"), form.getlist("action")
    if decision not in ("approve", "reject"):
        raise BadRequest("No decision was given. Choose approve or reject.")
    if len(ids) > MOST_AT_ONCE:
        raise BadRequest(f"Choose at most {MOST_AT_ONCE} actions at once.")
    actions = list(Action.objects.filter(pk__in=ids).order_by("created_at", "id"))
    if not actions:
        messages.info(request, "Tick the actions that you want to decide together.")
        return redirect(reverse("review:queue") + selection.query())

    confirmed = "confirm" in form
    has_preset = form.get("code", "") not in ("", "other")
    explained = decision == "approve" or has_preset or form.get("reason", "").strip()
    if confirmed and explained:
        items = [_decide(action, decision, by, form) for action in actions]
    else:
        panel = Panel([by], actions, selection.config)
        items = [Item(action, _obstacle(action, decision, by, panel)) for action in actions]
    included = [item for item in items if not item.problem]
    context = {
        "selection": selection,
        "decision": decision,
        "included": included,
        "left_out": [item for item in items if item.problem],
        **totals_of([item.action for item in included]),
        "reject_reasons": decisions.REJECT_REASONS,
        "most_text": MOST_TEXT,
        "finished": confirmed and explained,
        "reason_missing": confirmed and not explained,
    }
    status = 422 if context["reason_missing"] else 200
    return render(request, "review/bulk.html", context, status=status)


def _obstacle(action: Action, decision: str, by: User, panel: Panel) -> str:
    """Only a forecast. The domain checks each action again when it is decided."""
    if action.state not in WAITING:
        return "It is no longer waiting."
    if decision == "reject":
        return ""
    if action.state == State.NEEDS_INFO:
        return "It is waiting for the agent's answer."
    if action.warnings:
        warning = warning_flag(action.warnings[0]).label.lower()
        return f"It has a warning ({warning}), so it needs its own review."
    if not action.bulk:
        return "No rule allows approving it in bulk."
    refusal = panel.why_not(by, action)
    return refusal.message if refusal else ""


def _decide(action: Action, decision: str, by: User, form: Any) -> Item:
    shown = {name: form.get(f"{name}:{action.pk}", "") for name in ("digest", "seen")}
    try:
        if decision == "approve":
            return Item(decisions.approve(action.pk, by=by, bulk=True, **shown))
        reason, code = form.get("reason", ""), form.get("code", "")
        return Item(decisions.reject(action.pk, by=by, reason=reason, code=code, **shown))
    except Refusal as refusal:
        return Item(action, refusal.message)
