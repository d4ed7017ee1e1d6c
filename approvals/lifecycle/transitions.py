"""The only writer of an action's state. Each change commits with its event."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from approvals.audit.record import record
from approvals.lifecycle.locks import InForce
from approvals.models import Action, Attention, Customer, Event, Remark, User
from approvals.models.statements import change, insert
from approvals.outbox.announce import announce
from approvals.policy.checks import checks_detail, checks_personal
from approvals.runtime.wake import wake
from approvals.values.actors import Actor
from approvals.values.states import DONE, MOVES, WAITING, State

Detail = Mapping[str, Any] | None


def enter(
    action: Action,
    in_force: InForce,
    *,
    actor: Actor,
    key_hint: str = "",
) -> None:
    """Insert a newly staged action in its first state."""
    personal = action.personal_part
    assert personal is not None
    action.state = State.PENDING if action.approvals_needed else State.APPROVED
    action.updated_at = in_force.now
    action.paused_at = in_force.now if in_force.paused(action) else None
    if action.state == State.APPROVED:
        for name, value in ready_to_run(action, in_force).items():
            setattr(action, name, value)
        action.escalate_at = None
    if action.customer_id:
        Customer.ensure(action.customer_id)
    insert(action)
    insert(personal)
    event = record(
        "action.staged",
        actor=actor,
        action=action,
        detail={
            "from": None,
            "to": action.state,
            **amount_of(action),
            **requirement_of(action),
            "digest": action.digest,
            "effect": action.effect,
            "connector": action.connector,
            "arguments": action.public_arguments,
            "pinned": action.pinned,
            "title": action.title,
            "config_version": in_force.config.number,
            "rules": action.rules,
            "warnings": warning_codes(action),
            **checks_detail(action.checks),
            "owner": action.owner.username if action.owner else None,
            **({"requested_by": action.requested_by.username} if action.requested_by else {}),
            "amends": action.amends_id,
            **_edits_of(action),
            "undo_of": action.undo_of_id,
            **({"after": action.after_id} if action.after_id else {}),
            **({"batch": action.batch_id} if action.batch_id else {}),
            "key_hint": key_hint,
        },
        personal={
            "arguments": personal.arguments,
            "recipient": personal.recipient,
            "case": personal.case,
            "facts": action.facts,
            "warnings": action.warnings,
            **checks_personal(action.checks),
            "idempotency_key": personal.idempotency_key or "",
            **({"thread": action.thread} if action.thread else {}),
            **({"metadata": personal.metadata} if personal.metadata else {}),
        },
    )
    _tell(action, event, in_force)


def transition(
    action: Action,
    to: State,
    event_type: str,
    in_force: InForce,
    *,
    actor: Actor,
    detail: Detail = None,
    personal: Detail = None,
    **changes: Any,
) -> Event:
    """Move a locked action, with any other `changes` to its row."""
    was = State(action.state)
    assert to in MOVES[was], f"{action.id} cannot go from {was} to {to}"
    implied: dict[str, Any] = {"due_at": None, "error": None}
    # Work that goes round again still needs the attention it needed before.
    if not (to == State.EXECUTING or (was, to) == (State.EXECUTING, State.APPROVED)):
        implied["attention"] = ""
    if to in WAITING and action.attention == Attention.ESCALATED:
        del implied["attention"]
    if to not in WAITING and was in WAITING:
        implied |= {"escalate_at": None, "assignee": None, "assigned_until": None}
    if to in DONE:
        implied |= {"finished_at": in_force.now, "paused_at": None}
    elif was in DONE:
        implied["finished_at"] = None
    change(action, state=to, updated_at=in_force.now, **(implied | changes))
    event = record(
        event_type,
        actor=actor,
        action=action,
        detail={"from": was, "to": to, **amount_of(action), **(detail or {})},
        personal=personal,
    )
    _tell(action, event, in_force)
    return event


def cancel_because(
    action: Action, code: str, message: str, in_force: InForce, *, actor: Actor
) -> None:
    transition(
        action,
        State.CANCELLED,
        "action.cancelled",
        in_force,
        actor=actor,
        detail={"code": code},
        personal={"message": message},
        error={"code": code, "message": message},
    )


def remark(action: Action, kind: Remark.Kind, text: str, by: User | None, now: datetime) -> None:
    if text:
        insert(Remark(action=action, kind=kind, text=text, author=by, created_at=now))


def ready_to_run(action: Action, in_force: InForce) -> dict[str, Any]:
    """The columns of an action that has just got all it needs."""
    hold = action.hold or timedelta()
    return {
        "run_after": in_force.now + hold,
        "due_at": None if action.waits_for_id or action.with_batch else in_force.now + hold,
        "in_line": action.with_batch,
        # The cancel window must not use up its time to run.
        "expires_at": action.expires_at + hold,
        "stretched_by": (action.stretched_by or timedelta()) + hold,
    }


def amount_of(action: Action) -> dict[str, Any]:
    if action.amount is None:
        return {}
    amount = {"amount": action.amount, "currency": action.currency, "exponent": action.exponent}
    return amount | ({"direction": "in"} if action.incoming else {})


def requirement_of(action: Action) -> dict[str, Any]:
    asked = {"approvals_needed": action.approvals_needed, "required_roles": action.required_roles}
    teams = {"required_teams": action.required_teams} if action.required_teams else {}
    return asked | teams | ({"queue": action.queue} if action.queue else {})


def warning_codes(action: Action) -> list[str]:
    return [warning["code"] for warning in action.warnings]


def _edits_of(action: Action) -> dict[str, Any]:
    if not action.editors:
        return {}
    names = User.objects.filter(id__in=action.editors).values_list("username", flat=True)
    return {"editors": sorted(names)} | ({"edited": action.edited} if action.edited else {})


def _tell(action: Action, event: Event, in_force: InForce) -> None:
    announce(action, event, in_force.config)
    if action.state == State.APPROVED and action.due_at and action.due_at <= in_force.now:
        wake("secondkey.run", action.id, action.connector, queue="actions")
    has_had_its_turn = action.done or action.state == State.SUBMITTED
    if (action.is_followed and action.done) or (action.thread and has_had_its_turn):
        wake("secondkey.move_followers_on", action.id, queue="actions")
