"""A worker or a person takes an action under a lease. That commits before anything goes out."""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta

from approvals.audit.record import record
from approvals.config.active import last_seen
from approvals.config.resolved import Config
from approvals.lifecycle import locks
from approvals.lifecycle.admission import budget_locks
from approvals.lifecycle.context import ask_for_context, context_of
from approvals.lifecycle.enforcement import enforce
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.sending.handwork_offers import offer
from approvals.lifecycle.transitions import requirement_of, transition
from approvals.lifecycle.verdict import Context, Obstacle, Remedy, judge
from approvals.models import Action, Approval, Attempt, User
from approvals.models.statements import change, insert
from approvals.models.trips import few_trips
from approvals.policy.budgets import check_budgets
from approvals.policy.takers import why_not_take
from approvals.tools.facts import MAX_FACTS_TIME
from approvals.values.actors import WORKER
from approvals.values.errors import Forbidden
from approvals.values.states import State

LEASE_MARGIN = timedelta(seconds=8)


@dataclass(frozen=True)
class Lease:
    action: Action
    attempt: Attempt
    config: Config
    event_id: int
    # An earlier attempt may have reached the provider.
    is_resend: bool


def take_lease(seen: Action) -> Lease | None:
    lease = lease_for(seen, None)
    return lease if isinstance(lease, Lease) else None


def lease_for(seen: Action, taker: User | None) -> Lease | Obstacle | None:
    """Start an attempt, unless the action has moved on since it was `seen` or may not run now.

    An unknown action is leased only by a worker that has just looked it up and found nothing.
    """
    config = last_seen()
    while True:
        with few_trips():
            begun = locks.queue_change_of(seen.id, *_budget_locks(config, [seen]))
            ask_for_context(seen, config)
            in_force, action = begun()
            if _budget_locks(in_force.config, [seen]) == _budget_locks(config, [seen]):
                if _has_moved_on(action, seen):
                    return None
                return _lease(action, context_of(action, in_force), in_force, taker)
        # The guess was wrong, and budgets are locked before actions.
        config = in_force.config


def take_leases(all_seen: list[Action]) -> dict[str, Lease | None]:
    """`take_lease` for several in one transaction, by id. It leaves out any that must wait."""
    config = last_seen()
    with few_trips():
        names = _budget_locks(config, all_seen)
        begun = locks.queue_change_of_free([seen.id for seen in all_seen], *names)
        for seen in all_seen:
            ask_for_context(seen, config)
        in_force, free = begun()
        if _budget_locks(in_force.config, all_seen) != names:
            return {}
        leases: dict[str, Lease | None] = dict.fromkeys(free)
        actions = [
            action
            for seen in all_seen
            if (action := free.get(seen.id)) and not _has_moved_on(action, seen)
        ]
        # All are read before any is written, as if each had a worker of its own. What must
        # take turns on a target does so in `mark_sent`.
        contexts = [context_of(action, in_force) for action in actions]
        for action, context in zip(actions, contexts, strict=True):
            if isinstance(lease := _lease(action, context, in_force, None), Lease):
                leases[action.id] = lease
    return leases


def _budget_locks(config: Config, actions: list[Action]) -> list[str]:
    """Under the configuration it was staged with, an action's place in each budget is held."""
    return budget_locks(config, *(each for each in actions if each.config_id != config.number))


def _has_moved_on(action: Action, seen: Action) -> bool:
    return (action.state, action.attempt_count) != (seen.state, seen.attempt_count)


def _lease(
    action: Action, context: Context, in_force: InForce, taker: User | None
) -> Lease | Obstacle | None:
    if is_resend := action.state == State.UNKNOWN:
        # Nothing is stored: the first attempt may yet land, and must read as it went out.
        verdict = judge(action, context)
        return verdict.obstacle or _begin(action, verdict.approvals, in_force, is_resend, None)
    is_by_hand = action.connector in in_force.config.by_hand
    if taker and not is_by_hand:
        return Obstacle(Remedy.WAIT, "not_by_hand", "Secondkey sends this one itself.")
    is_due = taker or (action.due_at or in_force.now) <= in_force.now
    if action.state != State.APPROVED or not is_due:
        return None
    verdict = enforce(action, in_force, context=context)
    obstacle = verdict.obstacle or _not_its_turn(action, in_force)
    if obstacle is None and is_by_hand and not taker:
        offer(action, in_force)
    elif obstacle is None:
        if taker and (refusal := why_not_take(taker, action, in_force.config)):
            raise refusal
        return _begin(action, verdict.approvals, in_force, is_resend, taker)
    elif obstacle.remedy == Remedy.HOLD_UP:
        _hold_up(action, obstacle.code, obstacle.message, in_force)
    elif obstacle.remedy == Remedy.FOLLOW:
        change(action, due_at=None, waits_for=obstacle.awaited)
    return obstacle


def _not_its_turn(action: Action, in_force: InForce) -> Obstacle | None:
    if earlier := _earlier_write(action):
        # To a customer's token, the other action may be somebody else's.
        which = "" if action.scope else f"{earlier}, "
        message = f"It waits for {which}an earlier write to {action.target}."
        return Obstacle(Remedy.HOLD_UP, "behind_another", message)
    try:
        if action.config_id != in_force.config.number:
            check_budgets(in_force.config, action, in_force.now, count_unsent=False)
    except Forbidden as refusal:
        message = f"It waits for room in the budget “{refusal.extra['budget']}”."
        return Obstacle(Remedy.HOLD_UP, refusal.code, message)
    return None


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
        # One that waits for another action holds up nothing, like one that waits for people.
        waits_for=None,
    )
    return earlier.values_list("id", flat=True).order_by("-created_at").first()


def _hold_up(action: Action, code: str, message: str, in_force: InForce) -> None:
    if (action.error or {}).get("code") != code:
        record("action.held_up", actor=WORKER, action=action, detail={"code": code})
    waited = in_force.now - (action.run_after or in_force.now)
    again_in = min(max(waited / 4, timedelta(seconds=0.5)), timedelta(minutes=1))
    change(action, due_at=in_force.now + again_in, error={"code": code, "message": message})


def _begin(
    action: Action,
    approvals: list[Approval],
    in_force: InForce,
    is_resend: bool,
    taker: User | None,
) -> Lease:
    attempt = Attempt(
        action=action,
        number=action.attempt_count + 1,
        worker=f"{socket.gethostname()}:{os.getpid()}",
        person=taker,
        started_at=in_force.now,
    )
    insert(attempt)
    timeout = in_force.config.connectors[action.connector].timeout
    for_facts = MAX_FACTS_TIME if in_force.config.tools[action.tool].facts else timedelta()
    event = transition(
        action,
        State.EXECUTING,
        "action.executing",
        in_force,
        actor=taker.actor if taker else WORKER,
        detail={
            **requirement_of(action),
            "attempt": attempt.number,
            "worker": attempt.worker,
            "digest": action.digest,
            "approvers": [approval.person.username for approval in approvals],
            "config_version": in_force.config.number,
        },
        attempt_count=attempt.number,
        # Long enough for the look-up, the check and the facts. It is renewed for the call itself.
        due_at=in_force.now + 2 * timeout + for_facts + LEASE_MARGIN,
    )
    return Lease(action, attempt, in_force.config, event.pk, is_resend)
