"""An action as agents and webhooks see it: redacted, with no reviewer's name or internal note.

What a person wrote for the agent is not redacted, since an address or a number in it is there to
be used. Card numbers and secrets were masked before it was stored.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django.db.models import Q, prefetch_related_objects
from django.utils import timezone
from pydantic import BaseModel, Field

from approvals.agents.changes import Change, changes_between
from approvals.audit.logged_keys import keys_of
from approvals.config.active import active, version
from approvals.config.resolved import Config
from approvals.models import Action, Remark
from approvals.models.decisions import on_request
from approvals.policy.duplicates import request_of
from approvals.policy.thread_order import waits_in_thread
from approvals.values.paths import masked
from approvals.values.redaction import REDACTED, redact, redact_stored
from approvals.values.states import IN_FLIGHT, State

_SHARED_REMARKS = (Remark.Kind.REJECTION, Remark.Kind.QUESTION, Remark.Kind.ANSWER)
# A person's reason for stopping it, and a rule's for denying it.
_WRITTEN_FOR_THE_AGENT = ("stopped", "denied_by_policy")
_PAST_APPROVAL = (State.APPROVED, *IN_FLIGHT, State.SUCCEEDED, State.FAILED)


class Notice(BaseModel):
    code: str
    message: str


class Decision(BaseModel):
    outcome: str = Field(description="approved, rejected or amended")
    reason: str | None
    reason_code: str | None
    decided_at: datetime
    changes: list[Change] = Field([], description="If amended: how its replacement differs.")


class Question(BaseModel):
    question: str
    asked_at: datetime
    answer: str | None = None
    answered_at: datetime | None = None


class ActionView(BaseModel):
    id: str
    tool: str
    arguments: dict[str, Any]
    title: str
    state: str = Field(description="Only succeeded means that it happened.")
    done: bool = Field(description="True once there is nothing more to wait for.")
    next: str = Field(description="What to do now.")
    warnings: list[Notice]
    result: dict[str, Any] | None
    error: Notice | None
    decision: Decision | None
    questions: list[Question]
    superseded_by: str | None = Field(description="The action that a reviewer put in its place.")
    amends: str | None
    amended_because: str | None = Field(description="Why a reviewer changed `amends` to this.")
    changes: list[Change] = Field(description="How this differs from `amends`.")
    undo_of: str | None
    after: str | None = Field(description="It is sent only once that action has succeeded.")
    batch: str | None = Field(description="The batch that it is a row of.")
    thread: str | None
    metadata: dict[str, str]
    idempotency_key: str | None
    created_at: datetime
    updated_at: datetime
    expires_at: datetime


def view_of(action: Action) -> ActionView:
    return views_of([action])[0]


def views_of(actions: Iterable[Action]) -> list[ActionView]:
    """The number of queries does not grow with the number of actions."""
    actions = list(actions)
    prefetch_related_objects(actions, "personal")
    replaced = [action for action in actions if action.is_in(State.SUPERSEDED)]
    prefetch_related_objects(replaced, "superseded_by__personal")
    prefetch_related_objects([action for action in actions if action.amends_id], "amends__personal")
    remarks = _remarks_by_request(actions)
    configs = {number: version(number) for number in {a.config_id for a in actions if a.result}}
    keys = keys_of(actions)
    return [
        _view(a, remarks[request_of(a.id)], configs.get(a.config_id), keys.get(a.id))
        for a in actions
    ]


def _remarks_by_request(actions: list[Action]) -> dict[str, list[Remark]]:
    """A request and its amendments have one conversation."""
    remarks = defaultdict(list)
    if touched := [a for a in actions if a.updated_at != a.created_at or a.amends_id]:
        about = Q(*(on_request(request_of(action.id)) for action in touched), _connector=Q.OR)
        for remark in Remark.objects.filter(about, Q(kind__in=_SHARED_REMARKS) | Q(shared=True)):
            remarks[request_of(remark.action_id)].append(remark)
    return remarks


def _view(
    action: Action, remarks: list[Remark], config: Config | None, key: str | None
) -> ActionView:
    successor = getattr(action, "superseded_by", None) if action.is_in(State.SUPERSEDED) else None
    return ActionView(
        id=action.id,
        tool=action.tool,
        arguments=shown_arguments(action),
        title=redact(action.title),
        state=action.state,
        done=action.done,
        next=_next_step(action, successor),
        warnings=[_notice(warning) for warning in action.warnings],
        result=_result(action, config),
        error=_error(action),
        decision=_decision(action, successor, remarks),
        questions=_questions(remarks),
        superseded_by=successor.id if successor else None,
        amends=action.amends_id,
        amended_because=_said(remarks, Remark.Kind.AMENDMENT, action.amends_id),
        changes=changes_between(action.amends, action, shown_arguments) if action.amends else [],
        undo_of=action.undo_of_id,
        after=action.after_id,
        batch=action.batch_id,
        thread=action.thread or None,
        metadata=action.metadata,
        idempotency_key=key,
        created_at=action.created_at,
        updated_at=action.updated_at,
        expires_at=action.expires_at,
    )


def shown_arguments(action: Action) -> dict[str, Any]:
    personal = action.personal_part.arguments if action.personal_part else {}
    return dict(masked(_public_arguments(action), personal, REDACTED))


def _public_arguments(action: Action) -> dict[str, Any]:
    """Staging has refused cards and secrets. An id stays whole, whatever it looks like."""
    given = action.public_arguments
    ids = {name: id for name, id in given.items() if name.endswith("_id") and isinstance(id, str)}
    return {**redact_stored(given), **ids}


def _notice(entry: dict[str, Any]) -> Notice:
    return Notice(code=entry["code"], message=redact(entry["message"]))


def _error(action: Action) -> Notice | None:
    if not action.error:
        return None
    # A provider chooses its own codes, but cannot cancel an action.
    if action.is_in(State.CANCELLED) and action.error["code"] in _WRITTEN_FOR_THE_AGENT:
        return Notice(code=action.error["code"], message=action.error["message"])
    return _notice(action.error)


def _said(remarks: list[Remark], kind: Remark.Kind, action_id: str | None) -> str | None:
    return next((r.text for r in remarks if (r.kind, r.action_id) == (kind, action_id)), None)


def _result(action: Action, config: Config | None) -> dict[str, Any] | None:
    if not action.is_in(State.SUBMITTED, State.SUCCEEDED):
        return None
    sensitive = config.tools[action.tool].sensitive_in_results if config else ()
    reference = {"reference": action.reference} if action.reference else {}
    return {**redact(action.result or {}, sensitive), **reference}


def _decision(action: Action, successor: Action | None, remarks: list[Remark]) -> Decision | None:
    at = action.decided_at or action.updated_at
    if action.is_in(State.REJECTED):
        reason = _said(remarks, Remark.Kind.REJECTION, action.id)
        code = action.reason_code or None
        return Decision(outcome="rejected", reason=reason, reason_code=code, decided_at=at)
    if action.is_in(State.SUPERSEDED):
        at = action.finished_at or action.updated_at
        reason = _said(remarks, Remark.Kind.AMENDMENT, action.id)
        changes = changes_between(action, successor, shown_arguments) if successor else []
        return Decision(
            outcome="amended", reason=reason, reason_code=None, decided_at=at, changes=changes
        )
    if action.is_in(*_PAST_APPROVAL) and action.approvals_needed:
        return Decision(outcome="approved", reason=None, reason_code=None, decided_at=at)
    return None


def _questions(remarks: list[Remark]) -> list[Question]:
    asked: list[Question] = []
    for remark in remarks:
        if remark.kind == Remark.Kind.QUESTION:
            asked.append(Question(question=remark.text, asked_at=remark.created_at))
        elif remark.kind == Remark.Kind.ANSWER:
            for question in asked:
                if question.answer is None:
                    question.answer, question.answered_at = redact(remark.text), remark.created_at
    return asked


_NEXT = {
    State.NEEDS_INFO: "A reviewer asked a question: answer the last one in `questions`.",
    State.EXECUTING: "It is being sent now: wait for the outcome.",
    State.UNKNOWN: (
        "It may or may not have happened, and Secondkey is finding out: "
        "wait, promise nothing, and do not stage it again."
    ),
    State.SUBMITTED: (
        "The provider has accepted it and has not finished: "
        "say that it is under way, not that it is done, and check again later."
    ),
    State.SUCCEEDED: "It is done: you may say so.",
    State.FAILED: (
        "It did not happen: read `error`, and stage it again under a new key "
        "only if the cause is gone."
    ),
    State.CANCELLED: "It was cancelled and nothing was sent: `error` says why.",
    State.REJECTED: (
        "A reviewer rejected it and nothing was sent: read `decision`, "
        "and do not stage the same request again."
    ),
    State.EXPIRED: (
        "It ran out of time and nothing was sent: "
        "stage it again under a new key if it is still wanted."
    ),
    State.SUPERSEDED: "A reviewer replaced it and nothing was sent: follow `superseded_by`.",
}


def _next_step(action: Action, successor: Action | None) -> str:
    if successor and successor.edited:
        return (
            "A reviewer edited it, and `decision` says what and why: "
            f"follow action {successor.id}, since this one will never run."
        )
    if action.editors and action.is_in(State.SUCCEEDED):
        return "It is done as a reviewer edited it: tell of `arguments`, not of what you asked for."
    if successor:
        return (
            f"A reviewer replaced it with “{redact(successor.title)}”: "
            f"follow action {successor.id}, since this one will never run."
        )
    if action.is_in(State.PENDING, State.APPROVED):
        return f"{_hold_up(action)}: wait, and do not stage it again or say it is done."
    if action.is_in(State.EXECUTING) and action.connector in active().by_hand:
        return "A person is carrying it out by hand: wait for the outcome."
    return _NEXT[State(action.state)]


def _hold_up(action: Action) -> str:
    paused = action.paused_at is not None
    if action.is_in(State.PENDING):
        needed = action.approvals_needed
        who = "a person's approval" if needed == 1 else f"the approval of {needed} people"
        return f"It needs {who}" + (", and an operator has paused sending" if paused else "")
    if paused:
        return "It will be sent once an operator ends the pause"
    if waits_in_thread(action):
        return (
            f"It is approved, and waits for {action.waits_for_id}, an earlier write of its thread"
        )
    if action.waits_for_id:
        return f"It will be sent once {action.waits_for_id} has succeeded"
    if action.run_after and action.run_after > timezone.now():
        until = action.run_after.astimezone(UTC).isoformat(timespec="seconds")
        return f"It is approved and can still be cancelled until {until}"
    if action.error:
        return "It is held up for the reason in `error`, and will be tried again"
    if action.connector in active().by_hand:
        return "It is approved, and waits for a person to carry it out by hand"
    return "It will be sent shortly"
