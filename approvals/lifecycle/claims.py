"""A worker takes an action under a lease. The attempt commits before anything goes out."""

import os
import socket
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction

from approvals.actors import WORKER
from approvals.audit.record import record
from approvals.errors import Forbidden
from approvals.lifecycle import locks
from approvals.lifecycle.admission import lock_budgets
from approvals.lifecycle.enforcement import cleared_as_it_is, enforce
from approvals.lifecycle.locks import Controls
from approvals.lifecycle.payload import digest_of
from approvals.lifecycle.transitions import requirement_of, transition
from approvals.models import Action, Approval, Attempt
from approvals.models.statements import change, insert
from approvals.policy.active import version
from approvals.policy.budgets import budgets_for, check_budget
from approvals.policy.config import Config
from approvals.states import IN_FLIGHT, State

# Beyond the connector's timeout, for committing the mark of sending just before the call.
SEND_MARGIN = timedelta(seconds=2)
LEASE_MARGIN = timedelta(seconds=8)


@dataclass(frozen=True)
class Claim:
    action: Action
    attempt: Attempt
    config: Config
    event_id: int
    # An earlier attempt may have reached the provider.
    is_resend: bool


def claim(seen: Action) -> Claim | None:
    """Start an attempt, unless the action has moved on since it was `seen` or may not run now.

    An unknown action is claimed only by a worker that has just looked it up and found nothing.
    """
    with transaction.atomic():
        controls = locks.hold_controls()
        # Under the configuration it was staged with, its place in each budget is already held.
        budgets_changed = seen.config_id != controls.config.number
        if budgets_changed:
            lock_budgets(seen, controls)
        action = locks.lock_action(seen.id)
        if (action.state, action.attempt_count) != (seen.state, seen.attempt_count):
            return None
        is_resend = action.state == State.UNKNOWN
        if is_resend:
            approvals = _cleared_to_resend(action, controls)
        else:
            approvals = _cleared_to_send(action, controls, budgets_changed)
        if approvals is None:
            return None
        return _begin(action, approvals, controls, is_resend)


def inside_window(action: Action, config: Config, now: datetime) -> bool:
    """Whether the provider will still know this action's key when a resend reaches it."""
    settings = config.connectors.get(action.connector)
    # A window that was declared after the action says nothing of the keys from before.
    earlier = version(action.config_id).connectors[action.connector].resend_window
    if not settings or not settings.resend_window or not earlier or not action.first_sent_at:
        return False
    arrives_by = now + SEND_MARGIN + settings.timeout
    return arrives_by < action.first_sent_at + min(settings.resend_window, earlier)


def _cleared_to_send(
    action: Action, controls: Controls, budgets_changed: bool
) -> list[Approval] | None:
    def is_due() -> bool:
        return action.state == State.APPROVED and (action.due_at or controls.now) <= controls.now

    if not is_due() or controls.paused(action):
        return None
    approvals = enforce(action, controls)
    if not is_due():
        return None
    if digest_of(action) != action.digest:
        _hold_up(action, "payload_changed", "Its payload is not what was approved.", controls)
        return None
    if earlier := _earlier_write(action):
        # To a customer's token, the other action may be somebody else's.
        which = "" if action.scope else f"{earlier}, "
        message = f"It waits for {which}an earlier write to {action.target}."
        _hold_up(action, "behind_another", message, controls)
        return None
    try:
        for budget in budgets_for(controls.config, action) if budgets_changed else ():
            check_budget(budget, action, controls.now, IN_FLIGHT)
    except Forbidden as refusal:
        message = f"It waits for room in the budget “{refusal.extra['budget']}”."
        _hold_up(action, refusal.code, message, controls)
        return None
    return approvals


def _cleared_to_resend(action: Action, controls: Controls) -> list[Approval] | None:
    """What would have stopped a first attempt leaves this one unknown: the first may yet land."""
    if controls.paused(action) or not inside_window(action, controls.config, controls.now):
        return None
    return cleared_as_it_is(action, controls) if digest_of(action) == action.digest else None


def _earlier_write(action: Action) -> str | None:
    """Reversible writes to one target land in the order they were staged, so the last one wins."""
    if action.irreversible or not action.target:
        return None
    earlier = Action.objects.filter(
        state__in=[State.APPROVED, State.EXECUTING, State.UNKNOWN],
        target=action.target,
        tool=action.tool,
        connector=action.connector,
        created_at__lt=action.created_at,
    )
    return earlier.values_list("id", flat=True).order_by("-created_at").first()


def _hold_up(action: Action, code: str, message: str, controls: Controls) -> None:
    if (action.error or {}).get("code") != code:
        record("action.held_up", actor=WORKER, action=action, detail={"code": code})
    waited = controls.now - (action.run_after or controls.now)
    again_in = min(max(waited / 4, timedelta(seconds=0.5)), timedelta(minutes=1))
    change(action, due_at=controls.now + again_in, error={"code": code, "message": message})


def _begin(action: Action, approvals: list[Approval], controls: Controls, is_resend: bool) -> Claim:
    attempt = Attempt(
        action=action,
        number=action.attempt_count + 1,
        worker=f"{socket.gethostname()}:{os.getpid()}",
        started_at=controls.now,
    )
    insert(attempt)
    timeout = controls.config.connectors[action.connector].timeout
    event = transition(
        action,
        State.EXECUTING,
        "action.executing",
        controls,
        actor=WORKER,
        detail={
            **requirement_of(action),
            "attempt": attempt.number,
            "worker": attempt.worker,
            "digest": action.digest,
            "approvers": [approval.person.username for approval in approvals],
            "config_version": controls.config.number,
        },
        attempt_count=attempt.number,
        # Long enough for the look-up and the check. It is renewed for the call itself.
        due_at=controls.now + 2 * timeout + LEASE_MARGIN,
    )
    return Claim(action, attempt, controls.config, event.pk, is_resend)
