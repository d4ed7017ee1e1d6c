"""What a person has asked for. They see what an agent would: no facts and no internal notes."""

from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRefresh

from approvals.agents.agent_view import view_of
from approvals.batches import uploads
from approvals.config.active import active, version
from approvals.lifecycle.asking import requests
from approvals.models import Action, User
from approvals.models.batches import Batch
from approvals.policy.menu import Caller, in_console, menu, visible_actions
from approvals.policy.visibility import may_see
from approvals.values.errors import NotFound, Refusal
from approvals.values.money import Money
from approvals.values.states import UNSENT, State
from console.access import is_htmx, person, signed_in
from console.paging import PAGE_SIZE, page_of
from console.views.asking.shown import arguments_reader, for_people
from console.views.shell import url_for

_STANDING = {
    State.PENDING: "It is waiting for someone else to approve it.",
    State.NEEDS_INFO: "A reviewer has a question for you, and it waits for your answer.",
    State.APPROVED: "It is approved, and has not been carried out yet.",
    State.EXECUTING: "It is being carried out now.",
    State.UNKNOWN: "It may or may not have happened. That is being found out: do not ask again.",
    State.SUBMITTED: "The provider has accepted it, and has not finished.",
    State.SUCCEEDED: "It is done.",
    State.FAILED: "It did not go through.",
    State.CANCELLED: "It was cancelled, and nothing was sent.",
    State.REJECTED: "A reviewer rejected it, and nothing was sent.",
    State.EXPIRED: "It ran out of time, and nothing was sent.",
    State.SUPERSEDED: "A reviewer changed it, so another request stands in its place.",
}


@signed_in
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    caller, search = in_console(person(request)), request.GET.get("q", "").strip()
    mine = visible_actions(caller).defer("facts", "staged_facts", "result")
    # The rows of an upload would bury the rest, so only a search shows them.
    wanted = Q(id=search) | Q(title__icontains=search) | Q(target=search) | Q(alias=search)
    found = mine.filter(wanted if search else Q(batch=None)).exclude(state=State.SUPERSEDED)
    context = _frame(caller) | {
        "page": page_of(found, request, ["-created_at", "-id"]),
        "search": search,
    }
    return render(request, "asking/requests.html", context)


@signed_in
@require_safe
def batches(request: HttpRequest) -> HttpResponse:
    caller = in_console(person(request))
    mine = Batch.objects.filter(agent=caller.agent.name, requested_by=caller.person)
    page = page_of(mine, request, ["-created_at", "-id"])
    context = _frame(caller) | {
        "page": page,
        "rows": [
            (batch, [Money.of(total, code) for code, total in (batch.totals or {}).items()])
            for batch in page.rows
        ],
    }
    return render(request, "asking/batches.html", context)


def _frame(caller: Caller) -> dict[str, Any]:
    assert caller.person
    asked = visible_actions(caller).filter(state=State.NEEDS_INFO).only("title")
    return {
        "tools": [tool for tool in menu(active(), caller).values() if tool.is_write],
        "questions": asked.order_by("created_at")[:PAGE_SIZE],
        "unconfirmed": uploads.unconfirmed(caller.person),
    }


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def detail(request: HttpRequest, own_action_id: str) -> HttpResponse:
    caller = in_console(person(request))
    try:
        action = requests.find(caller, own_action_id)
    except NotFound:
        raise Http404 from None
    if is_htmx(request) and request.method == "GET":
        is_as_shown = request.GET.get("seen") == _version_of(action)
        return HttpResponse(status=204) if is_as_shown else HttpResponseClientRefresh()
    if request.method != "POST":
        return render(request, "asking/request.html", _about(action, person(request)))
    try:
        if request.POST.get("step") == "withdraw":
            action = requests.cancel(caller, action.id)
        else:
            action = requests.answer(caller, action.id, request.POST.get("answer", ""))
            messages.success(request, "Your answer is with the reviewers.")
    except Refusal as refusal:
        context = _about(requests.find(caller, action.id), person(request))
        context |= {"refused": for_people(refusal.message), "typed": request.POST.get("answer")}
        return render(request, "asking/request.html", context, status=refusal.status)
    return redirect("asking:request", action.id)


def _version_of(action: Action) -> str:
    return f"{action.state} {action.updated_at.timestamp()}"


def _about(action: Action, asker: User) -> dict[str, Any]:
    view = view_of(action)
    reader = arguments_reader(version(action.config_id), action.tool, action.money)
    return {
        "action": action,
        "view": view,
        "seen": _version_of(action),
        "standing": _STANDING[State(action.state)],
        "error": view.error and for_people(view.error.message),
        # What a reviewer typed into a sensitive field is not the asker's to see.
        "pairs": reader.pairs(view.arguments if action.amends_id else action.arguments),
        "can_withdraw": action.state in UNSENT,
        "review_url": may_see(asker, action.queue) and url_for(asker, "review:action", action.id),
    }
