"""A person rejects, asks or stops, and the checks that every decision passes."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from approvals.lifecycle import locks
from approvals.lifecycle.deciding.screen import kept_with_decision, seen_of, shown_detail
from approvals.lifecycle.enforcement import enforce, recheck_siblings
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.lifecycle.transitions import (
    cancel_because,
    remark,
    transition,
)
from approvals.models import Action, Approval, Remark, User
from approvals.models.statements import ModelQuery, change
from approvals.policy.visibility import require_access
from approvals.values.errors import Conflict, Forbidden, Invalid
from approvals.values.states import WAITING, State

REJECT_REASONS = {
    "duplicate": "It is a duplicate",
    "not_eligible": "Not allowed under our policy",
    "wrong_amount": "The amount is wrong",
    "wrong_target": "Wrong payment or customer",
    "insufficient_evidence": "Not enough evidence",
    "suspected_fraud": "Suspected fraud",
    "other": "Another reason",
}
_PERSON = ModelQuery(User, "WHERE id = $1")


def reject(
    action_id: str, *, by: User, digest: str, reason: str = "", code: str = "", seen: str = ""
) -> Action:
    """End a waiting action. The agent is told the reason."""
    with refusable("reject", action_id, by), transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        by = decider(by)
        screen = seen_of(action, seen)
        open_for_decision(action, in_force, digest)
        seat = require_access(by, action, in_force.config)
        code, reason = rejection_reason(code, reason)
        remark(action, Remark.Kind.REJECTION, reason, by, in_force.now)
        transition(
            action,
            State.REJECTED,
            "action.rejected",
            in_force,
            actor=by.actor,
            detail={"digest": digest, "reason_code": code, **seat.detail, **shown_detail(screen)},
            personal={"reason": reason, **kept_with_decision(screen)},
            decided_by=by,
            decided_at=in_force.now,
            reason_code=code,
        )
    recheck_siblings(action, in_force)
    return action


def rejection_reason(code: str, words: str) -> tuple[str, str]:
    code = code or "other"
    if code not in REJECT_REASONS:
        raise Invalid("reason_required", "Choose one of the listed reasons.")
    missing = "Say why you reject it. The agent is told." if code == "other" else None
    return code, typed_text(words, "reason", missing=missing) or REJECT_REASONS[code]


def ask(action_id: str, *, by: User, digest: str, question: str) -> Action:
    with refusable("ask", action_id, by), transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        by = decider(by)
        open_for_decision(action, in_force, digest)
        if action.state == State.NEEDS_INFO:
            raise Conflict("awaiting_answer", "The agent has not answered the last question yet.")
        if action.undo_of_id:
            raise Conflict("no_agent_to_ask", "A person asked for this undo. Ask them directly.")
        seat = require_access(by, action, in_force.config)
        question = typed_text(question, "question", missing="Write the question for the agent.")
        remark(action, Remark.Kind.QUESTION, question, by, in_force.now)
        transition(
            action,
            State.NEEDS_INFO,
            "action.asked",
            in_force,
            actor=by.actor,
            detail=seat.detail,
            personal={"question": question},
        )
    return action


def stop(action_id: str, *, by: User, reason: str) -> Action:
    """Cancel an approved action before it is sent."""
    with refusable("stop", action_id, by), transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        by = decider(by)
        if action.state != State.APPROVED:
            raise Conflict("not_stoppable", f"It is {_standing(action)}, so it cannot be stopped.")
        reason = typed_text(reason, "reason", missing="Say why you stop it. The agent is told.")
        change(action, decided_by=by, decided_at=in_force.now)
        cancel_because(
            action, "stopped", f"A person stopped it: {reason}", in_force, actor=by.actor
        )
    return action


def ask_for_decider(person: User) -> None:
    """So that `decider` shares the next round trip."""
    _PERSON.once(person.pk)


def decider(person: User) -> User:
    """The person as they stand now, which may not be as they stood when the request came in."""
    (person,) = _PERSON.once(person.pk).rows
    if not person.decides:
        raise Forbidden("cannot_decide", "Only an analyst or a senior can decide.")
    return person


def open_for_decision(action: Action, in_force: InForce, digest: str) -> list[Approval]:
    approvals = enforce(action, in_force).approvals
    if action.state not in WAITING:
        raise Conflict("already_decided", _what_happened(action))
    if digest != action.digest:
        raise Conflict("stale_page", "This form is not for this action. Open the action again.")
    return approvals


def _what_happened(action: Action) -> str:
    if action.decided_by and action.decided_at and action.state != State.CANCELLED:
        verb = {State.REJECTED: "rejected", State.SUPERSEDED: "amended"}.get(
            State(action.state), "approved"
        )
        return f"{action.decided_by.username} already {verb} this, on {_when(action.decided_at)}."
    why = f" {action.error['message']}" if action.error else ""
    return f"It is {_standing(action)} since {_when(action.updated_at)}.{why}"


def _standing(action: Action) -> str:
    return "waiting for an answer" if action.state == State.NEEDS_INFO else action.state


def _when(moment: datetime) -> str:
    local = timezone.localtime(moment)
    return f"{local.day} {local:%b %Y at %H:%M %Z}"
