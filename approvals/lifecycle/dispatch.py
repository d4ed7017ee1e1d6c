"""The last look before a call: fresh facts under the target's lock, then the mark of sending."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction

from approvals.actors import WORKER
from approvals.audit.record import record
from approvals.connectors.protocol import Checked
from approvals.errors import Invalid
from approvals.lifecycle import locks
from approvals.lifecycle.assessment import siblings_of
from approvals.lifecycle.claims import LEASE_MARGIN, Claim, inside_window
from approvals.lifecycle.enforcement import (
    cleared_as_it_is,
    is_overdue,
    reassess,
    standing_approvals,
    void,
    withdrawn,
)
from approvals.lifecycle.locks import Controls
from approvals.lifecycle.reservations import check_refund
from approvals.lifecycle.undoing import changed_since
from approvals.models import Action, Attempt
from approvals.models.statements import change
from approvals.policy.duplicates import duplicates_of
from approvals.states import State


@dataclass(frozen=True)
class Stop:
    """Why this attempt sent nothing."""

    code: str
    message: str
    # The facts rule it out for good. Otherwise it goes round again.
    final: bool = False
    wait: timedelta | None = None


_AT_ONCE = timedelta()


def holds_lease(action: Action, attempt: Attempt) -> bool:
    return action.state == State.EXECUTING and action.attempt_count == attempt.number


def mark_sent(claim: Claim, checked: Checked) -> Stop | None:
    """Commit that the call is about to go out, unless something now stands in its way."""
    with transaction.atomic():
        controls = locks.hold_controls(locks.target_lock(claim.action))
        action = locks.lock_action(claim.action.id)
        if (
            not holds_lease(action, claim.attempt)
            or (action.due_at or controls.now) <= controls.now
        ):
            return Stop("lease_lapsed", "The worker took too long and sent nothing.")
        if controls.paused(action):
            return Stop("paused", "It was paused just before sending.", wait=_AT_ONCE)
        if controls.config.number != claim.config.number:
            return Stop("rechecking", "The configuration changed just now.", wait=_AT_ONCE)
        if claim.is_resend and not inside_window(action, controls.config, controls.now):
            return Stop("window_closed", "It is too late to send it again safely.")
        siblings = siblings_of(action, controls.config.tools[action.tool], controls.now)
        if stop := _facts_forbid(action, checked, siblings, controls) or _policy_forbids(
            claim, action, checked, siblings, controls
        ):
            return stop
        change(claim.attempt, sent_at=controls.now)
        timeout = controls.config.connectors[action.connector].timeout
        change(
            action,
            first_sent_at=action.first_sent_at or controls.now,
            due_at=controls.now + timeout + LEASE_MARGIN,
        )
        sensitive = action.personal_part.arguments if action.personal_part else {}
        record(
            "action.sent",
            actor=WORKER,
            action=action,
            detail={
                "attempt": claim.attempt.number,
                "connector": action.connector,
                "idempotency_key": action.id,
                "arguments": action.public_arguments,
            },
            personal={"arguments": sensitive} if sensitive else None,
        )
    return None


def _facts_forbid(
    action: Action, checked: Checked, siblings: list[Action], controls: Controls
) -> Stop | None:
    owner = checked.customer or action.scope or None
    if (checked.target, owner) != (action.target, action.customer_id):
        return Stop("target_changed", "The id now names another record or customer.", final=True)
    if checked.pinned != action.pinned:
        names = [
            n
            for n in {*checked.pinned, *action.pinned}
            if checked.pinned.get(n) != action.pinned.get(n)
        ]
        message = f"What was approved has changed at the provider: {', '.join(sorted(names))}."
        return Stop("facts_changed", message, final=True)
    if action.undo_of and (
        conflict := changed_since(action.undo_of, checked.facts, controls.config)
    ):
        return Stop(conflict.code, conflict.message, final=True)
    tool = controls.config.tools[action.tool]
    if not tool.reserves:
        return None
    if checked.facts.get("disputed") and not action.facts.get("disputed"):
        return Stop("disputed", "The payment has been disputed since it was reviewed.", final=True)
    # Of our other refunds, only those already on their way: the first to get here goes.
    on_their_way = [
        other
        for other in siblings
        if other.first_sent_at or other.state in (State.SUBMITTED, State.SUCCEEDED)
    ]
    try:
        check_refund(action, checked.facts, on_their_way)
    except Invalid as refusal:
        return Stop(refusal.code, refusal.message, final=True)
    return None


def _policy_forbids(
    claim: Claim, action: Action, checked: Checked, siblings: list[Action], controls: Controls
) -> Stop | None:
    """New facts can bring a rule into play, and people can leave. The next claim acts on that."""
    again = Stop(
        "rechecking", "Things changed just before sending, so it is judged again.", wait=_AT_ONCE
    )
    is_refund = controls.config.tools[action.tool].reserves
    duplicated = action.irreversible and duplicates_of(
        action, siblings, checked.facts, is_refund=is_refund
    ).any_unseen(action.warnings, action.decided_at or action.created_at)
    if claim.is_resend:
        if duplicated:
            return Stop("possible_duplicate", "The same thing has since been done another way.")
        action.facts = checked.facts
        return again if cleared_as_it_is(action, controls) is None else None
    if checked.facts != action.facts and (
        reassess(action, controls, facts=checked.facts) or is_overdue(action, controls)
    ):
        return again
    approvals = standing_approvals(action, controls)
    if duplicated:
        for approval in approvals:
            void(approval, "possible_duplicate", controls)
        return again
    held = (action.run_after or controls.now) > controls.now
    if held or withdrawn(action, controls) or len(approvals) < action.approvals_needed:
        return again
    return None
