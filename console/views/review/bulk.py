"""Deciding many actions: totals first, then a result for each."""

from dataclasses import dataclass

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from approvals.config.resolved import Config
from approvals.lifecycle.deciding import approving, decisions, screen
from approvals.lifecycle.deciding.bulk_approval import why_not_in_bulk
from approvals.lifecycle.refusals import MAX_TEXT_LENGTH, typed_text
from approvals.models import Action, User
from approvals.models.people import DECIDING_ROLES
from approvals.policy.approvable import approvable_by
from approvals.policy.authority import Panel
from approvals.policy.checks import flagged
from approvals.values.errors import Refusal
from approvals.values.states import WAITING, State
from console.access import person, roles
from console.views.review.flags import warning_flag
from console.views.review.masking import tell_of_masking
from console.views.review.page import selection_of
from console.views.review.queue import totals_of
from console.views.review.selection import OLDEST_FIRST, Selection

MAX_BATCH_ACTIONS = 200


@dataclass
class Item:
    action: Action
    # Why it is left out, or was refused.
    problem: str = ""

    @property
    def seen(self) -> str:
        return screen.snapshot(self.action)


@roles(*DECIDING_ROLES)
@require_POST
def bulk(request: HttpRequest) -> HttpResponse:
    form, selection, by = request.POST, selection_of(request), person(request)
    decision, ids = form.get("decision"), form.getlist("action")
    if decision not in ("approve", "reject"):
        raise BadRequest("No decision was given. Choose approve or reject.")
    if len(ids) > MAX_BATCH_ACTIONS:
        raise BadRequest(f"Choose at most {MAX_BATCH_ACTIONS} actions at once.")
    confirmed, whole_list = "confirm" in form, "whole_list" in form
    # A confirmation decides only the actions that it listed, whatever has joined the list since.
    if whole_list and not confirmed:
        ids = _next_batch(selection, decision, by)
    actions = list(selection.visible.filter(pk__in=ids).order_by(*OLDEST_FIRST))
    if not actions:
        advice = "Tick the actions that you want to decide together."
        messages.info(request, "Nothing in this list is waiting now." if whole_list else advice)
        return redirect(reverse("review:queue") + selection.query())

    reason_problem = _reason_problem(form) if confirmed and decision == "reject" else ""
    finished = confirmed and not reason_problem
    if finished:
        items = [_decide(action, decision, by, form) for action in actions]
    else:
        config = selection.config
        panel = Panel([by], actions, config)
        items = [Item(action, _obstacle(action, decision, by, panel, config)) for action in actions]
    included = [item for item in items if not item.problem]
    if finished and included and decision == "reject":
        tell_of_masking(request, form.get("reason", ""))
    context = {
        "selection": selection,
        "decision": decision,
        "included": included,
        "left_out": [item for item in items if item.problem],
        **totals_of([item.action for item in included]),
        "rest": whole_list and _rest(selection, decision, by, ids),
        "reject_reasons": decisions.REJECT_REASONS,
        "most_text": MAX_TEXT_LENGTH,
        "typed": form,
        "finished": finished,
        "reason_problem": reason_problem,
    }
    return render(request, "review/bulk.html", context, status=422 if reason_problem else 200)


def _decidable(selection: Selection, decision: str, by: User) -> Q:
    """The actions for which `_obstacle` finds none."""
    if decision == "reject":
        return Q(state__in=WAITING)
    return Q(bulk=True, warnings=[]) & approvable_by(by, selection.config)


def _next_batch(selection: Selection, decision: str, by: User) -> list[str]:
    """Those that can be decided come first, or a run of others would crowd them out."""
    waiting = selection.actions.filter(state__in=WAITING).order_by(*OLDEST_FIRST)
    ids, decidable = waiting.values_list("pk", flat=True), _decidable(selection, decision, by)
    batch = list(ids.filter(decidable)[:MAX_BATCH_ACTIONS])
    return [*batch, *ids.exclude(pk__in=batch)[: MAX_BATCH_ACTIONS - len(batch)]]


def _rest(selection: Selection, decision: str, by: User, batch: list[str]) -> dict[str, int]:
    """How many more of the list are waiting, and how many of those another batch could take."""
    rest = selection.actions.filter(state__in=WAITING).exclude(pk__in=batch)
    decidable = rest.filter(_decidable(selection, decision, by))
    return {"waiting": rest.count(), "decidable": decidable.count()}


def _reason_problem(form: QueryDict) -> str:
    """Asked once for the whole batch, so that the form comes back as it was filled in."""
    code = form.get("code", "")
    if code and code not in decisions.REJECT_REASONS:
        return "Choose one of the listed reasons."
    missing = {"": "Choose a reason or write one.", "other": "Write the reason in your own words."}
    try:
        typed_text(form.get("reason", ""), "reason", missing=missing.get(code))
    except Refusal as refusal:
        return refusal.message
    return ""


def _obstacle(action: Action, decision: str, by: User, panel: Panel, config: Config) -> str:
    """Only a forecast. The domain checks each action again when it is decided."""
    if action.state not in WAITING:
        return "It is no longer waiting."
    if decision == "reject":
        return ""
    if action.state == State.NEEDS_INFO:
        return "It is waiting for the agent's answer."
    if names := [check["name"] for check in flagged(action.checks)]:
        return f"It does not pass a check ({', '.join(names)}), so it needs its own review."
    if action.warnings:
        warning = warning_flag(action.warnings[0]).label.lower()
        return f"It has a warning ({warning}), so it needs its own review."
    if why := why_not_in_bulk(action, config):
        return why
    refusal = panel.why_not(by, action)
    return refusal.message if refusal else ""


def _decide(action: Action, decision: str, by: User, form: QueryDict) -> Item:
    digest, seen = (form.get(f"{name}:{action.pk}", "") for name in ("digest", "seen"))
    try:
        if decision == "approve":
            return Item(approving.approve(action.pk, by=by, digest=digest, seen=seen, bulk=True))
        reason, code = form.get("reason", ""), form.get("code", "")
        return Item(
            decisions.reject(action.pk, by=by, digest=digest, seen=seen, reason=reason, code=code)
        )
    except Refusal as refusal:
        return Item(action, refusal.message)
