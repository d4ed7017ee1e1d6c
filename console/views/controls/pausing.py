from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.text import capfirst
from django.views.decorators.http import require_POST, require_safe

from approvals.config.active import active
from approvals.config.team_tables import queue_key
from approvals.controls import pauses
from approvals.models import Action, Agent, Pause
from approvals.policy.visibility import hidden_queues
from approvals.values.errors import Refusal
from console.access import EVERY_ROLE, person, roles
from console.paging import page_of

LISTED_IN_FLIGHT = 10
_LISTED_COLUMNS = ("agent", "tool", "title", "state", "updated_at", "queue")


@roles(*EVERY_ROLE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    return _page(request, request.GET.get("what", Pause.Scope.ALL))


@roles("analyst", "senior", "admin")
@require_POST
def pause(request: HttpRequest) -> HttpResponse:
    what, reason = request.POST.get("what", ""), request.POST.get("reason", "")
    scope, _, name = what.partition(":")
    try:
        started = pauses.pause(scope, name, by=person(request).actor, reason=reason)
    except Refusal as refusal:
        return _page(request, what, reason, refusal)
    messages.success(request, f"{capfirst(started.subject)} is paused.")
    # The form keeps its choice, or the next pause would stop everything by mistake.
    chosen = {"what": f"{started.scope}:{started.name}"} if started.name else None
    return redirect(reverse("controls:index", query=chosen))


@roles("senior", "admin")
@require_POST
def resume(request: HttpRequest, pause_id: int) -> HttpResponse:
    ending = get_object_or_404(Pause, id=pause_id)
    try:
        pauses.resume(ending.id, by=person(request).actor)
    except Refusal as refusal:
        messages.error(request, refusal.message)
    else:
        others = " Other pauses are still in force." if Pause.objects.in_force().exists() else ""
        messages.success(request, f"The pause on {ending.subject} has ended.{others}")
    return redirect("controls:index")


@roles(*EVERY_ROLE)
@require_safe
def in_flight(request: HttpRequest, pause_id: int) -> HttpResponse:
    pause = get_object_or_404(Pause, id=pause_id)
    shown = _with_actions(pause, pauses.in_flight(pause).only(*_LISTED_COLUMNS), _hidden(request))
    return render(request, "controls/in_flight.html", {"shown": shown})


def _page(
    request: HttpRequest, what: str, reason: str = "", refusal: Refusal | None = None
) -> HttpResponse:
    agents = Agent.objects.filter(revoked_at=None).order_by("name")
    tools = sorted(name for name, tool in active().tools.items() if tool.is_write)
    ended = Pause.objects.exclude(ended_at=None).annotate(lasted=F("ended_at") - F("started_at"))
    # Read once for all the pauses, and not at all if there is none.
    flying = pauses.in_flight(Pause(scope=Pause.Scope.ALL)).only(*_LISTED_COLUMNS)
    in_force, hidden = Pause.objects.in_force().order_by("-id"), _hidden(request)
    context = {
        "in_force": [_with_actions(it, flying, hidden) for it in in_force],
        "choices": {
            "One agent": {f"agent:{name}": name for name in agents.values_list("name", flat=True)},
            "One tool": {f"tool:{name}": name for name in tools},
        },
        "what": what,
        "reason": reason,
        "refusal": refusal,
        "page": page_of(ended, request, ["-id"], size=20),
    }
    return render(
        request, "controls/pauses.html", context, status=refusal.status if refusal else 200
    )


def _hidden(request: HttpRequest) -> set[str]:
    return hidden_queues(person(request), active())


def _with_actions(pause: Pause, in_flight: Iterable[Action], hidden: set[str]) -> dict[str, Any]:
    covered = [
        action
        for action in in_flight
        if (pause.scope, pause.name)
        in {("all", ""), ("agent", action.agent_id), ("tool", action.tool)}
        and queue_key(action.queue) not in hidden
    ]
    return {
        "pause": pause,
        "some_are_hidden": bool(hidden),
        "actions": covered[:LISTED_IN_FLIGHT],
        "more": len(covered[LISTED_IN_FLIGHT:]),
    }
