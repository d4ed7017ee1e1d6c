"""The review page, and the parts of it that keep themselves current."""

import json
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe
from django_htmx.http import HTMX_STOP_POLLING

from approvals.config.active import active
from approvals.lifecycle.deciding import teamwork
from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.lifecycle.deciding.screen import snapshot
from approvals.lifecycle.refusals import MAX_TEXT_LENGTH
from approvals.models import Action
from approvals.models.people import DECIDING_ROLES
from approvals.policy.visibility import may_see
from approvals.values.errors import Refusal
from approvals.values.states import State
from console.access import EVERY_ROLE, person, roles
from console.signin import second_factor
from console.views.review import order
from console.views.review.conversation.reading import Conversation
from console.views.review.evidence import Evidence
from console.views.review.selection import Selection
from console.views.review.standing import Standing
from console.views.review.threads import Thread
from console.views.review.waiting import why_waiting
from console.views.review.work import Work

FACTS_STAY_FRESH = timedelta(minutes=1)


def find(action_id: str) -> Action:
    related = ("personal", "assignee", "decided_by", "staged_by", "superseded_by")
    return get_object_or_404(Action.objects.select_related(*related), pk=action_id)


def selection_of(request: HttpRequest) -> Selection:
    """The queue that the person is working through, which the page's URL carries along."""
    return Selection(request.GET, person(request), active())


def show(request: HttpRequest, action_id: str, refusal: Refusal | None = None) -> HttpResponse:
    """After a refusal, the page as it stands now, with what the person typed still in it."""
    action, selection = find(action_id), selection_of(request)
    # What was just tried may have moved it into a confined queue.
    if not may_see(person(request), action.queue, selection.config):
        raise Http404
    standing = Standing(action, person(request), selection.config)
    decided = request.GET.get("decided")
    previous, following = (order.neighbour(action, selection, backwards=b) for b in (True, False))
    case = _case(request, standing, selection)
    is_old = timezone.now() - action.facts_at > FACTS_STAY_FRESH
    context = {
        **case,
        **_outcome(
            selection.visible.filter(pk=decided).first() if decided and not refusal else None
        ),
        "refusal": refusal,
        "typed": request.POST,
        "previous_url": previous and order.url_of(previous, selection),
        "next_url": following and order.url_of(following, selection),
        "others_present": teamwork.others_present(action, standing.viewer),
        "facts_are_stale": is_old or case["evidence"].are_facts_overtaken,
    }
    return render(request, "review/action.html", context, status=refusal.status if refusal else 200)


def go_to_replacement(request: HttpRequest, replacement: Action) -> HttpResponse:
    selection = selection_of(request)
    if may_see(person(request), replacement.queue, selection.config):
        return redirect(
            order.url_of(replacement.pk, selection, decided=replacement.amends_id or "")
        )
    messages.info(
        request, "Your change is saved. A rule has put it in a queue that you cannot see."
    )
    return redirect(reverse("review:queue") + selection.query())


def _outcome(decided: Action | None) -> dict[str, Any]:
    is_pending = decided and decided.state == State.PENDING
    return {"decided": decided, "why_waiting": decided and is_pending and why_waiting(decided)}


def _case(request: HttpRequest, standing: Standing, selection: Selection) -> dict[str, Any]:
    action = standing.action
    unconfirmed = "second_factor" in action.confirm and not second_factor.confirmed_recently(
        request
    )
    here = order.url_of(action.pk, selection)
    raw = {"arguments": action.arguments, "pinned": action.pinned, "facts": action.facts}
    raw |= {"case": action.case, "result": action.result}
    # Before anything else is read, so that a change in between is fetched again.
    version = standing.version
    conversation = Conversation([action], request.GET.get("opened_with", ""))
    return {
        "version": version,
        "conversation": conversation,
        "ids": action.thread and conversation.ids_of(action),
        "thread": Thread(action, standing.viewer),
        "action": action,
        "standing": standing,
        "evidence": Evidence(action, standing.tool),
        "work": Work(action, standing.viewer, selection.config),
        "selection": selection,
        "seen": snapshot(action, conversation.transcript),
        "reject_reasons": REJECT_REASONS,
        "most_text": MAX_TEXT_LENGTH,
        "confirm_url": unconfirmed and second_factor.confirm_url(request, here),
        "raw": json.dumps(raw, indent=2, ensure_ascii=False),
    }


@roles(*EVERY_ROLE)
@require_safe
def live(request: HttpRequest, action_id: str) -> HttpResponse:
    """Who else is here, and the case again if it has changed."""
    action, viewer, selection = find(action_id), person(request), selection_of(request)
    teamwork.mark_present(action, viewer)
    standing = Standing(action, viewer, selection.config)
    context: dict[str, Any] = {"others_present": teamwork.others_present(action, viewer)}
    if standing.version != request.GET.get("version"):
        context |= _case(request, standing, selection)
    return render(request, "review/action_live.html", context)


@roles(*EVERY_ROLE)
@require_safe
def outcome(request: HttpRequest, action_id: str) -> HttpResponse:
    action = find(action_id)
    status = HTMX_STOP_POLLING if action.done else 200
    return render(request, "review/parts/outcome.html", _outcome(action), status=status)


@roles(*DECIDING_ROLES)
@require_safe
def first(request: HttpRequest) -> HttpResponse:
    selection = selection_of(request)
    if action_id := order.next_to_decide(selection, person(request)):
        return redirect(order.url_of(action_id, selection))
    messages.info(request, "Everything here is claimed, or needs someone else to approve it.")
    return redirect(reverse("review:queue") + selection.query())


@roles(*EVERY_ROLE)
@require_safe
def skip(request: HttpRequest, action_id: str) -> HttpResponse:
    """Chosen when the key is pressed, since colleagues claim actions while a page is open."""
    action, viewer, selection = find(action_id), person(request), selection_of(request)
    deciding = viewer.decides and selection.tab.is_for_deciding
    choose = order.next_to_decide if deciding else order.next_unclaimed
    if following := choose(selection, viewer, action):
        return redirect(order.url_of(following, selection))
    messages.info(request, "There is no further action here that is free for you to take.")
    return redirect(order.url_of(action_id, selection))
