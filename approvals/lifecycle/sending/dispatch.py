"""The last look before a call: fresh facts under the target's lock, then the mark of sending."""

from dataclasses import dataclass
from datetime import timedelta

from approvals.audit.record import record
from approvals.connectors.protocol import Checked
from approvals.lifecycle import locks
from approvals.lifecycle.context import ask_for_context, context_of
from approvals.lifecycle.deciding.undoing import changed_since
from approvals.lifecycle.enforcement import store
from approvals.lifecycle.holders import holders_beside
from approvals.lifecycle.sending.leases import LEASE_MARGIN, Lease
from approvals.lifecycle.verdict import Context, judge
from approvals.models import Action, Attempt
from approvals.models.statements import change
from approvals.models.trips import few_trips
from approvals.policy.available import available_by, held_by, require_available
from approvals.policy.checks import checks_detail
from approvals.policy.reservations import check_room
from approvals.policy.takers import needs_separate_taker, why_not_take
from approvals.values.actors import WORKER
from approvals.values.errors import Invalid
from approvals.values.states import State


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


def mark_sent(lease: Lease, checked: Checked) -> Stop | None:
    """Commit that the call is about to go out, unless something now stands in its way."""
    with few_trips():
        begun = locks.queue_change_of(lease.action.id, locks.target_lock(lease.action))
        ask_for_context(lease.action, lease.config)
        in_force, action = begun()
        if (
            not holds_lease(action, lease.attempt)
            or (action.due_at or in_force.now) <= in_force.now
        ):
            return Stop("lease_lapsed", "The worker took too long and sent nothing.")
        if in_force.config.number != lease.config.number:
            return Stop("rechecking", "The configuration changed just now.", wait=_AT_ONCE)
        context = context_of(action, in_force)
        if stop := _facts_forbid(action, checked, context):
            return stop
        if stop := _lacks_room(lease, checked, context):
            return stop
        facts_are_new, action.facts = checked.facts != action.facts, checked.facts
        verdict = judge(action, context)
        # Not for a resend: the first attempt may yet land, and must read as it went out.
        if not lease.is_resend:
            if facts_are_new:
                change(action, facts_at=in_force.now)
            store(verdict, action, in_force, facts_are_new=facts_are_new)
        if obstacle := verdict.obstacle:
            if lease.is_resend or obstacle.code == "paused":
                return Stop(obstacle.code, obstacle.message, wait=_AT_ONCE)
            # The next attempt reaches the same verdict, and acts on it.
            message = "Things changed just before sending, so it is judged again."
            return Stop("rechecking", message, wait=_AT_ONCE)

        config, taker = in_force.config, lease.attempt.person
        if taker:
            # Their roles may have changed, and the fresh facts may have brought in a rule.
            taker.refresh_from_db()
            if refusal := why_not_take(taker, action, config):
                return Stop(refusal.code, refusal.message, wait=_AT_ONCE)
            due_at = in_force.now + config.by_hand[action.connector].finish_within
            change(action, assignee=taker, assigned_until=due_at)
        else:
            due_at = in_force.now + config.connectors[action.connector].timeout + LEASE_MARGIN

        change(lease.attempt, sent_at=in_force.now)
        change(action, first_sent_at=action.first_sent_at or in_force.now, due_at=due_at)
        sensitive = action.personal_part.arguments if action.personal_part else {}
        record(
            "action.sent",
            actor=taker.actor if taker else WORKER,
            action=action,
            detail={
                "attempt": lease.attempt.number,
                "connector": action.connector,
                "idempotency_key": action.id,
                "arguments": action.public_arguments,
                **({"separate_taker": needs_separate_taker(action, config)} if taker else {}),
                **checks_detail(verdict.asked.checks if verdict.asked else []),
            },
            personal={"arguments": sensitive} if sensitive else None,
        )
    return None


def _lacks_room(lease: Lease, checked: Checked, context: Context) -> Stop | None:
    """Final only by the provider's own figure, which may already count those on their way."""
    action, tool = lease.action, context.config.tools[lease.action.tool]
    # The first attempt may have taken the room itself, and has held it against others all along.
    if lease.is_resend or not (tool.money and tool.money.available):
        return None
    holders = holders_beside(action, tool, context.config, lease.attempt.started_at)
    paid = [other for other in holders if other.state == State.SUCCEEDED]
    try:
        figure = available_by(action, tool, checked.facts, context.now)
        unseen = 0 if tool.money.available_is_net else held_by(paid)
        require_available(action, tool, max(0, figure - unseen))
    except Invalid as refusal:
        return Stop(refusal.code, refusal.message, final=True)
    on_their_way = held_by(other for other in holders if other.first_sent_at or other in paid)
    if (action.amount or 0) > max(0, figure - on_their_way):
        return Stop("waiting_for_room", "It waits to see what another write leaves available.")
    return None


def _facts_forbid(action: Action, checked: Checked, context: Context) -> Stop | None:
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
        conflict := changed_since(action.undo_of, checked.facts, context.config)
    ):
        return Stop(conflict.code, conflict.message, final=True)
    hook = context.config.tools[action.tool].hook
    if objection := hook.objection(action.facts, checked.facts):
        return Stop(objection.code, objection.message, final=True)
    # Of our other writes, only those already on their way: the first to get here goes.
    on_their_way = [
        other
        for other in context.siblings
        if other.first_sent_at or other.state in (State.SUBMITTED, State.SUCCEEDED)
    ]
    try:
        if balance := hook.balance(checked.facts):
            check_room(action, hook, balance, on_their_way)
    except Invalid as refusal:
        return Stop(refusal.code, refusal.message, final=True)
    return None
