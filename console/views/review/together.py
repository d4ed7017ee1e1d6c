"""A thread's writes as one case: decide each, and confirm once.

Each is still a decision of its own, made by the same functions as on its own page.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_safe

from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.lifecycle.deciding.screen import seen_of, snapshot
from approvals.lifecycle.refusals import MAX_TEXT_LENGTH
from approvals.models import Action
from approvals.policy.duplicates import request_of
from approvals.policy.warnings import unseen
from approvals.values.errors import Refusal
from approvals.values.states import HOLDING, WAITING
from console.access import EVERY_ROLE, person, roles
from console.signin import second_factor
from console.views.review import order, page
from console.views.review.conversation.reading import Conversation, Ids
from console.views.review.deciding import decide
from console.views.review.evidence import Evidence
from console.views.review.masking import tell_of_masking
from console.views.review.queue import totals_of
from console.views.review.standing import Standing
from console.views.review.threads import Thread

MAX_CASE_WRITES = 25
_FIELDS = ("decision", "digest", "seen", "reason", "code", "typed_amount", "approve_as")


@dataclass(frozen=True)
class Result:
    decision: str
    refusal: Refusal | None = None

    @property
    def done(self) -> str:
        return "approved" if self.decision == "approve" else "rejected"


@dataclass
class Write:
    number: int
    standing: Standing
    conversation: Conversation
    typed: dict[str, str]
    result: Result | None

    @property
    def action(self) -> Action:
        return self.standing.action

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.action, self.standing.tool)

    @property
    def unnamed_money(self) -> str:
        """Its amount, unless its heading has that already."""
        money = str(self.action.money or "")
        return "" if money in self.standing.consequence else money

    @property
    def ids(self) -> Ids:
        return self.conversation.ids_of(self.action)

    @property
    def seen(self) -> str:
        return snapshot(self.action, self.conversation.transcript)

    @property
    def choice(self) -> str:
        """A choice to approve lapses once there is a warning that the person had not seen."""
        decision = self.typed.get("decision", "")
        with suppress(Refusal):
            shown = seen_of(self.action, self.typed.get("seen", ""))["warnings"]
            if decision != "approve" or not unseen(self.action.warnings, shown):
                return decision
        return ""

    @property
    def has_stale_facts(self) -> bool:
        is_old = timezone.now() - self.action.facts_at > page.FACTS_STAY_FRESH
        return self.standing.is_waiting and (is_old or self.evidence.are_facts_overtaken)


@roles(*EVERY_ROLE)
@require_http_methods(["GET", "HEAD", "POST"])
def together(request: HttpRequest, action_id: str) -> HttpResponse:
    """Every role may read. Who may decide is the domain's to say, and it records each refusal."""
    action, selection = page.find(action_id), page.selection_of(request)
    is_confirmed = "confirm" in request.POST
    results = _decide_each(request, action) if is_confirmed else {}
    thread = Thread(action, person(request))
    if not (actions := _shown(thread, list(results))):
        return redirect(order.url_of(action_id, selection))
    conversation = Conversation(actions, request.POST.get("opened_with", ""))
    writes = []
    for each in actions:
        result = results.get(each.id)
        typed = {} if result and not result.refusal else _typed(request.POST, each.id)
        standing = Standing(each, thread.viewer, selection.config)
        writes.append(Write(thread.numbers[each.id], standing, conversation, typed, result))
    refusals = [result.refusal for result in results.values() if result.refusal]
    counted = thread.writes.filter(state__in=HOLDING)
    counted = counted.only("amount", "currency", "exponent", "effect", "incoming")
    context = {
        **totals_of(list(counted)),
        "without_amount": sum(each.amount is None for each in counted),
        "action": action,
        "selection": selection,
        "thread": thread,
        "writes": writes,
        "not_shown": len(thread.numbers) - len(writes),
        "conversation": conversation,
        "version": _version(actions, conversation.version),
        "has_choices": thread.viewer.decides and any(it.state in WAITING for it in actions),
        "decided": len(results) - len(refusals),
        "refused": len(refusals),
        "chose_nothing": is_confirmed and not results,
        "confirm_url": not second_factor.confirmed_recently(request)
        and second_factor.confirm_url(request, request.get_full_path()),
        "reject_reasons": REJECT_REASONS,
        "most_text": MAX_TEXT_LENGTH,
    }
    status = refusals[0].status if refusals and len(refusals) == len(results) else 200
    return render(request, "review/together.html", context, status=status)


@roles(*EVERY_ROLE)
@require_safe
def live(request: HttpRequest, action_id: str) -> HttpResponse:
    """Keeps each state current. What is being decided on changes only when the person asks."""
    action = page.find(action_id)
    thread = Thread(action, person(request))
    actions = _shown(thread, request.GET.getlist("shown"))
    transcript = str(thread.transcript_version)
    version, was = _version(actions, transcript), request.GET.get("version", "").split(".")
    context = {
        "actions": actions,
        "thread": thread,
        "transcript_changed": was[0] != transcript,
        "writes_changed": was[-1] != version.split(".")[-1],
    }
    return render(request, "review/together_live.html", context)


def _shown(thread: Thread, wanted: Sequence[str]) -> list[Action]:
    """Of a long thread: those asked for, the first that wait, and then the latest."""
    waiting = [id for id, state in thread.states.items() if state in WAITING]
    ids = list(dict.fromkeys([*waiting, *reversed(thread.states)]))[:MAX_CASE_WRITES]
    ids += [id for id in wanted[: 2 * MAX_CASE_WRITES] if id in thread.states]
    return list(thread.writes.filter(id__in=ids).select_related("personal", "decided_by"))


def _version(actions: Sequence[Action], transcript: str) -> str:
    terms: list[Any] = [
        (it.id, it.state, it.facts, it.warnings, it.checks, it.confirm, it.approvals_needed)
        for it in actions
        if it.state in WAITING
    ]
    return f"{transcript}.{hashlib.sha256(json.dumps(terms, sort_keys=True).encode()).hexdigest()}"


def _typed(form: QueryDict, action_id: str) -> dict[str, str]:
    return {name: form.get(f"{name}:{action_id}", "") for name in _FIELDS}


def _decide_each(request: HttpRequest, action: Action) -> dict[str, Result]:
    """In the order staged, which is also the order in which a daily limit is used up."""
    form = request.POST
    chosen = {
        name.removeprefix("decision:"): form.getlist(name)
        for name in form
        if name.startswith("decision:") and form.getlist(name) != ["leave"]
    }
    if len(chosen) > 2 * MAX_CASE_WRITES:
        raise BadRequest("That is more decisions than the page has. Open it again.")
    if any(choice not in (["approve"], ["reject"]) for choice in chosen.values()):
        raise BadRequest("Choose approve, reject or leave for each write.")
    # One that a reviewer has replaced since keeps its place, so that its row can say so.
    asked = {request_of(id): id for id in chosen}
    places = Thread(action, person(request)).states
    if len(asked) < len(chosen) or asked.keys() - set(map(request_of, places)):
        raise BadRequest("This form names a write that is not in this thread. Open it again.")
    results = {}
    for current in places:
        if id := asked.get(request_of(current)):
            results[current] = _decide_one(request, id, chosen[id])
    return results


def _decide_one(request: HttpRequest, action_id: str, choice: list[str]) -> Result:
    typed = _typed(request.POST, action_id)
    # The list of reasons is out of sight while Approve is chosen, and may hold an earlier pick.
    typed["code"] = typed["code"] if choice == ["reject"] else ""
    try:
        decide(request, action_id, choice, typed)
    except Refusal as refusal:
        return Result(choice[0], refusal)
    tell_of_masking(request, typed["reason"])
    return Result(choice[0])
