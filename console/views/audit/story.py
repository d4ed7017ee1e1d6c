"""One action from start to end, told by its events."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.access.limits import in_words
from approvals.audit.sealing import latest_checkpoint
from approvals.audit.transcript_versions import messages_at
from approvals.compliance.legal_holds import holds_on
from approvals.models import Action, Event
from console.access import roles
from console.views.audit.lines import Line
from console.views.review.conversation.turns import turns_of
from console.views.review.summary import readable

MAX_EVENTS = 500

_DECISIONS = ("action.approval_given", "action.rejected")
_ANSWERS = ("action.submitted", "action.succeeded", "action.failed", "action.late_answer")
# A runaway agent or a long outage can repeat these without end.
_REPEATING = ("action.replayed", "call.status", "action.executing", "action.released")


@roles("compliance")
@require_safe
def story(request: HttpRequest, action_id: str) -> HttpResponse:
    events = Event.objects.filter(action_id=action_id).select_related("personal", "leaf")
    found = list(events.order_by("at", "id")[: MAX_EVENTS + 1])
    if shortened := len(found) > MAX_EVENTS:
        found = list(events.exclude(type__in=_REPEATING).order_by("at", "id")[: 4 * MAX_EVENTS])
    lines = [Line(event) for event in sorted(found, key=lambda event: event.id)]

    def of(*types: str) -> list[Line]:
        return [line for line in lines if line.event.type in types]

    if not (staged := next(iter(of("action.staged")), None)):
        raise Http404("The log holds no action with this id.")
    case = staged.event.personal_detail.get("case") or {}
    context = {
        "action_id": action_id,
        "staged": staged,
        "state": [line.event.detail["to"] for line in lines if "to" in line.event.detail][-1],
        "holds": [hold for it in Action.objects.filter(id=action_id) for hold in holds_on(it)],
        "replacement": next(iter(of("action.superseded")), None),
        "undos": Action.objects.filter(undo_of=action_id).order_by("created_at").only("id"),
        "summary": readable(case["summary"]) if case.get("summary") else "",
        "evidence": case.get("evidence"),
        "claims": staged.pairs(case.get("claims") or {}),
        "configuration": _configuration(staged.event),
        "assessments": of("action.staged", "action.reassessed"),
        "decisions": [_decision(line, lines) for line in of(*_DECISIONS)],
        "calls": of("action.sent"),
        "answers": of(*_ANSWERS, "action.unknown"),
        "lines": lines,
        "shortened": shortened,
        "checkpoint": latest_checkpoint(),
        "now": timezone.now(),
    }
    return render(request, "audit/story.html", context)


def _configuration(staged: Event) -> Event | None:
    applied = Event.objects.filter(type="config.applied", id__lt=staged.id).order_by("-id")
    version = staged.detail["config_version"]
    return next((one for one in applied.iterator(1) if one.detail["version"] == version), None)


def _decision(line: Line, lines: list[Line]) -> dict[str, Any]:
    event = line.event
    read_at = None
    with suppress(KeyError, ValueError):
        read_at = datetime.fromisoformat(event.personal_detail["facts_at"])
    voidings = (
        later
        for later in lines
        if later.event.type == "action.approval_voided"
        and later.event.id > event.id
        and later.event.detail["person"] == event.actor
    )
    transcript = event.detail.get("transcript")
    messages = transcript and messages_at(transcript["id"], transcript["version"])
    return {
        "transcript": transcript,
        "turns": None if messages is None else turns_of(messages),
        "line": line,
        "limits": {kind: in_words(most) for kind, most in event.detail.get("limits", {}).items()},
        "read_at": read_at,
        "voided": next(voidings, None),
    }
