"""A person approves, rejects, asks or stops."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from approvals.audit.record import record
from approvals.errors import Conflict, Forbidden, Invalid
from approvals.lifecycle import locks
from approvals.lifecycle.bulk_approval import why_not_in_bulk
from approvals.lifecycle.enforcement import enforce, recheck_siblings
from approvals.lifecycle.locks import Controls
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.lifecycle.screen import seen_of, snapshot
from approvals.lifecycle.transitions import (
    amount_of,
    cancel_because,
    ready_to_run,
    remark,
    requirement_of,
    transition,
)
from approvals.models import Action, Approval, Remark, User
from approvals.models.statements import Given, Prebuilt, change, insert
from approvals.money import Money
from approvals.policy.authority import limits_of, why_not
from approvals.policy.warnings import serious, unseen
from approvals.states import WAITING, State

__all__ = ["REJECT_REASONS", "approve", "ask", "reject", "snapshot", "stop"]

REJECT_REASONS = {
    "duplicate": "It is a duplicate",
    "not_eligible": "Not allowed under our policy",
    "wrong_amount": "The amount is wrong",
    "wrong_target": "Wrong payment or customer",
    "insufficient_evidence": "Not enough evidence",
    "suspected_fraud": "Suspected fraud",
    "other": "Another reason",
}
_PERSON = Prebuilt(lambda: User.objects.filter(id=Given("id")))


def approve(
    action_id: str,
    *,
    by: User,
    digest: str,
    seen: str = "",
    reason: str = "",
    typed_amount: str = "",
    second_factor: bool = False,
    bulk: bool = False,
) -> Action:
    """Add one person's approval. With the last one it needs, the action will run."""
    with refusable("approve", action_id, by), transaction.atomic():
        controls = locks.hold_controls()
        action = locks.lock_action(action_id)
        by = decider(by)
        screen = seen_of(action, seen)
        approvals = open_for_decision(action, controls, digest)
        if action.state == State.NEEDS_INFO:
            raise Conflict("awaiting_answer", "The agent has not answered the question yet.")
        limits = limits_of(by, controls.config)
        if limits.per_action is not None or limits.per_day is not None:
            locks.take([f"approver:{by.pk}"])
        if refusal := why_not(by, action, controls.config):
            raise refusal
        reason = typed_text(reason, "reason")
        if bulk:
            _require_fit_for_bulk(action, controls)
        _heed_warnings(action, screen, reason)
        confirmed = _confirmations(action, typed_amount, second_factor)
        approval = Approval(
            action=action, person=by, digest=digest, confirmed=confirmed, given_at=controls.now
        )
        insert(approval)
        remark(action, Remark.Kind.APPROVAL, reason, by, controls.now)
        record(
            "action.approval_given",
            actor=by.actor,
            action=action,
            detail={
                **amount_of(action),
                **requirement_of(action),
                "digest": digest,
                "roles": by.roles,
                "limits": asdict(limits),
                "confirmed": confirmed,
                "bulk": bulk,
                "warnings": [warning["code"] for warning in screen["warnings"]],
                "config_version": controls.config.number,
            },
            personal={"reason": reason, **_shown(screen)},
        )
        _count(action, [*approvals, approval], controls)
    if action.state == State.APPROVED:
        recheck_siblings(action, controls)
    return action


def reject(
    action_id: str, *, by: User, digest: str, reason: str = "", code: str = "", seen: str = ""
) -> Action:
    """End a waiting action. The agent is told the reason."""
    with refusable("reject", action_id, by), transaction.atomic():
        controls = locks.hold_controls()
        action = locks.lock_action(action_id)
        by = decider(by)
        screen = seen_of(action, seen)
        open_for_decision(action, controls, digest)
        code = code or "other"
        if code not in REJECT_REASONS:
            raise Invalid("reason_required", "Choose one of the listed reasons.")
        missing = "Say why you reject it. The agent is told." if code == "other" else None
        reason = typed_text(reason, "reason", missing=missing) or REJECT_REASONS[code]
        remark(action, Remark.Kind.REJECTION, reason, by, controls.now)
        transition(
            action,
            State.REJECTED,
            "action.rejected",
            controls,
            actor=by.actor,
            detail={"digest": digest, "reason_code": code},
            personal={"reason": reason, **_shown(screen)},
            decided_by=by,
            decided_at=controls.now,
            reason_code=code,
        )
    recheck_siblings(action, controls)
    return action


def ask(action_id: str, *, by: User, digest: str, question: str) -> Action:
    with refusable("ask", action_id, by), transaction.atomic():
        controls = locks.hold_controls()
        action = locks.lock_action(action_id)
        by = decider(by)
        open_for_decision(action, controls, digest)
        if action.state == State.NEEDS_INFO:
            raise Conflict("awaiting_answer", "The agent has not answered the last question yet.")
        if action.undo_of_id:
            raise Conflict("no_agent_to_ask", "A person asked for this undo. Ask them directly.")
        question = typed_text(question, "question", missing="Write the question for the agent.")
        remark(action, Remark.Kind.QUESTION, question, by, controls.now)
        transition(
            action,
            State.NEEDS_INFO,
            "action.asked",
            controls,
            actor=by.actor,
            personal={"question": question},
        )
    return action


def stop(action_id: str, *, by: User, reason: str) -> Action:
    """Cancel an approved action before it is sent."""
    with refusable("stop", action_id, by), transaction.atomic():
        controls = locks.hold_controls()
        action = locks.lock_action(action_id)
        by = decider(by)
        if action.state != State.APPROVED:
            raise Conflict("not_stoppable", f"It is {_standing(action)}, so it cannot be stopped.")
        reason = typed_text(reason, "reason", missing="Say why you stop it. The agent is told.")
        change(action, decided_by=by, decided_at=controls.now)
        cancel_because(
            action, "stopped", f"A person stopped it: {reason}", controls, actor=by.actor
        )
    return action


def decider(person: User) -> User:
    """The person as they stand now, which may not be as they stood when the request came in."""
    (person,) = _PERSON(id=person.pk)
    if not person.decides:
        raise Forbidden("cannot_decide", "Only an analyst or a senior can decide.")
    return person


def open_for_decision(action: Action, controls: Controls, digest: str) -> list[Approval]:
    approvals = enforce(action, controls)
    if action.state not in WAITING:
        raise Conflict("already_decided", _what_happened(action))
    if digest != action.digest:
        raise Conflict("stale_page", "This form is not for this action. Open the action again.")
    return approvals


def _count(action: Action, approvals: list[Approval], controls: Controls) -> None:
    if len(approvals) < action.approvals_needed:
        # Free for the next approver.
        change(action, updated_at=controls.now, assignee=None, assigned_until=None)
        return
    last = approvals[-1].person
    schedule = ready_to_run(action, controls)
    transition(
        action,
        State.APPROVED,
        "action.approved",
        controls,
        actor=last.actor,
        detail={
            **requirement_of(action),
            "digest": action.digest,
            "approvers": [approval.person.username for approval in approvals],
            "run_after": schedule["run_after"].isoformat(),
        },
        decided_by=last,
        decided_at=controls.now,
        **schedule,
    )


def _require_fit_for_bulk(action: Action, controls: Controls) -> None:
    if action.warnings:
        raise Forbidden("not_in_bulk", "It has a warning, so it needs a look of its own.")
    if why := why_not_in_bulk(action, controls.config):
        raise Forbidden("not_in_bulk", why)


def _heed_warnings(action: Action, screen: dict[str, Any], reason: str) -> None:
    if new := " ".join(found["message"] for found in unseen(action.warnings, screen["warnings"])):
        raise Conflict("new_warning", f"Since you opened it: {new} Look again before you decide.")
    if serious(action.warnings) and not reason:
        raise Invalid("reason_required", "It has a warning. Write why it is right to approve it.")


def _confirmations(action: Action, typed_amount: str, second_factor: bool) -> list[str]:
    if "amount" in action.confirm and (money := action.money):
        if not typed_amount.strip():
            raise Invalid("amount_required", "Type the amount to confirm it.")
        try:
            typed = Money.parse(typed_amount[:100], money.currency)
        except ValueError as error:
            raise Invalid("amount_mismatch", f"{error}.") from None
        if typed.amount != money.amount:
            raise Invalid("amount_mismatch", f"You typed {typed}, but the action is for {money}.")
    if "second_factor" in action.confirm and not second_factor:
        raise Forbidden("second_factor_required", "Confirm with your second factor to approve it.")
    return list(action.confirm)


def _shown(screen: dict[str, Any]) -> dict[str, Any]:
    return {name: screen[name] for name in ("facts", "facts_at", "warnings")}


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
