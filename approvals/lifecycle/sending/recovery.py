"""Find out what became of an action that went out."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction

from approvals.audit.record import record
from approvals.config.active import active, version
from approvals.config.resolved import Config
from approvals.connectors.protocol import ConnectorError, Outcome
from approvals.lifecycle import locks
from approvals.lifecycle.deciding.decisions import decider
from approvals.lifecycle.payload import call_for
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.lifecycle.sending import declared_lookup, outcomes
from approvals.lifecycle.transitions import remark, transition
from approvals.models import Action, Attempt, Attention, Remark, Role, User
from approvals.models.statements import change
from approvals.providers.calling import provider, unavailable
from approvals.values.actors import WORKER, Actor
from approvals.values.errors import Busy, Conflict, Forbidden, no_such_action
from approvals.values.states import State

MAY_HAVE_GONE_OUT = (State.UNKNOWN, State.SUBMITTED, State.SUCCEEDED, State.FAILED)
_RACES = 3


def lapse(action_id: str) -> None:
    """End the attempt of a worker that has gone quiet past its lease."""
    with transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        if action.state != State.EXECUTING or (action.due_at or in_force.now) > in_force.now:
            return
        attempt = action.attempts.get(number=action.attempt_count)
        if attempt.sent_at and attempt.person_id:
            outcome, message = Attempt.Outcome.UNKNOWN, "Whoever took it has recorded no outcome."
        elif attempt.sent_at:
            outcome, message = Attempt.Outcome.UNKNOWN, "The worker went quiet during the call."
        else:
            outcome, message = Attempt.Outcome.NOT_SENT, "The worker went quiet before the call."
        outcomes.close(attempt, outcome, message, in_force.now)
        # Should the worker wake, it cannot mark its attempt as sent, so it sends nothing.
        if action.first_sent_at is None:
            outcomes.release(action, "lease_lapsed", message, in_force, timedelta())
        else:
            code = "left_unfinished" if attempt.person_id else "lease_lapsed"
            outcomes.leave_unknown(action, code, message, in_force)


def look_up(action_id: str, *, by: Actor) -> Action:
    """Read the action afresh at the provider and take its word. Finding nothing settles nothing."""
    return _look_up(action_id, by)[0]


def is_absent(action_id: str) -> Action | None:
    """Look it up. Gives the action if it is still unknown and the provider has no trace of it."""
    action, found = _look_up(action_id, WORKER)
    return action if action.state == State.UNKNOWN and not found else None


def settle(action_id: str, *, by: User, happened: bool, note: str, reference: str = "") -> Action:
    """A senior records what they found out by other means."""
    with refusable("settle", action_id, by):
        if not decider(by).has_role(Role.SENIOR):
            raise Forbidden("role_required", "Only a senior can settle an unknown outcome.")
        note = typed_text(note, "note", missing="Write how you found out what happened.")
        reference = typed_text(reference, "reference")[:255]
        # A provider that cannot be asked is one reason why a person has to settle it.
        with suppress(Busy):
            look_up(action_id, by=by.actor)
        with transaction.atomic():
            in_force = locks.begin_change()
            action = locks.lock_action(action_id)
            if not action.is_in_doubt:
                raise Conflict(
                    "not_unknown", f"It is {action.state} now: nothing is left to settle."
                )
            remark(action, Remark.Kind.SETTLEMENT, note, by, in_force.now)
            to = State.SUCCEEDED if happened else State.FAILED
            not_done = {"code": "settled", "message": "A person found that it did not happen."}
            transition(
                action,
                to,
                f"action.{to}",
                in_force,
                actor=by.actor,
                detail={
                    "attempt": action.attempt_count,
                    "reference": reference,
                    "source": "person",
                },
                personal={"note": note},
                reference=action.reference or reference,
                error=None if happened else not_done,
                # Look-ups go on for a while, in case it lands after all.
                due_at=None if happened else outcomes.next_look(action, in_force.now),
            )
    return action


def acknowledge(action_id: str, *, by: User, note: str = "") -> Action:
    """Take an action whose failure or reversal has been dealt with out of the attention queue."""
    with refusable("acknowledge", action_id, by), transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        by = decider(by)
        if not action.attention or not (action.done or action.state == State.SUBMITTED):
            raise Conflict("nothing_to_acknowledge", "There is nothing to acknowledge on it now.")
        note = typed_text(note, "note")
        remark(action, Remark.Kind.NOTE, note, by, in_force.now)
        record(
            "action.acknowledged",
            actor=by.actor,
            action=action,
            detail={"attention": action.attention},
            personal={"note": note} if note else None,
        )
        change(action, attention="")
    return action


def _look_up(action_id: str, by: Actor) -> tuple[Action, Outcome | None]:
    for _ in range(_RACES):
        before = Action.objects.select_related("personal").filter(id=action_id).first()
        if before is None:
            raise no_such_action()
        if before.state not in MAY_HAVE_GONE_OUT:
            return before, None
        found = _ask_provider(before, by)
        with transaction.atomic():
            in_force = locks.begin_change()
            action = locks.lock_action(action_id)
            # Otherwise this answer may be older than what has been recorded meanwhile.
            if action.updated_at != before.updated_at:
                continue
            is_news = action.state == State.SUBMITTED and action.is_in_doubt == bool(found)
            if is_news and action.attention != Attention.REVERSED:
                change(action, attention="" if found else Attention.UNKNOWN)
            if by.kind == "person" or is_news or (action.is_in_doubt and not found):
                _record_look(
                    action, found.status if found else _no_trace(action, in_force.config), by
                )
            if found:
                outcomes.accept(action, found, in_force, source="lookup", actor=by)
            return action, found
    raise Busy("action_busy", "The action keeps changing. Look again shortly.", retry_after=1)


def _ask_provider(action: Action, by: Actor) -> Outcome | None:
    config = active()
    if action.connector not in config.connectors:
        config = version(action.config_id)
    try:
        with provider(config, action.connector) as connector:
            found = connector.lookup(call_for(action, config))
        return found or declared_lookup.look_up(action, config)
    except ConnectorError as error:
        _record_look(action, "no_answer", by)
        raise unavailable(action.connector, error) from None


def _no_trace(action: Action, config: Config) -> str:
    """Only a provider that keeps our writes by their ids can be said to lack one."""
    tool = config.tools.get(action.tool)
    if tool and tool.follow and action.reference:
        return "absent"
    return (
        "unproven" if (tool and tool.operation) or action.connector in config.by_hand else "absent"
    )


def _record_look(action: Action, answer: str, by: Actor) -> None:
    record("action.looked_up", actor=by, action=action, detail={"answer": answer})
