"""A reviewer lowers an amount. That is a new action, checked again from the start."""

from django.db import transaction

from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.lifecycle import locks, payload
from approvals.lifecycle.admission import admit, lock_budgets
from approvals.lifecycle.deciding.decisions import decider, open_for_decision
from approvals.lifecycle.deciding.refreshing import checked_again
from approvals.lifecycle.enforcement import void
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.lifecycle.transitions import enter, transition
from approvals.models import Action, Remark, User
from approvals.tools.arguments import normalise
from approvals.tools.definition import Tool
from approvals.values.errors import Conflict, Invalid
from approvals.values.money import Money
from approvals.values.states import State


def read_back(action: Action, typed: str) -> Money:
    """What the typed amount will be taken to mean. Show it before calling `amend`."""
    current = _amount(action)
    try:
        money = Money.parse(typed[:100], current.currency)
    except ValueError as error:
        raise Invalid("invalid_amount", f"{error}.") from None
    _require_lower(money.amount, current)
    return money


def amend(action_id: str, *, by: User, digest: str, amount: int, reason: str = "") -> Action:
    """The agent is told the reason. The claim and an open question pass to the new action."""
    with refusable("amend", action_id, by):
        reason = typed_text(reason, "reason")
        with transaction.atomic():
            in_force = locks.begin_change()
            original = locks.lock_action(action_id)
            by = decider(by)
            open_for_decision(original, in_force, digest)
        action, tool = _lowered(original, amount, in_force.config)
        action.staged_by, action.requested_by = by, original.requested_by
        with transaction.atomic():
            in_force = locks.begin_change(locks.target_lock(action))
            lock_budgets(action, in_force)
            original = locks.lock_action(action_id)
            for approval in open_for_decision(original, in_force, digest):
                void(approval, "amended", in_force)
            if reason:
                original.remarks.create(
                    kind=Remark.Kind.AMENDMENT,
                    text=reason,
                    author=by,
                    created_at=in_force.now,
                    shared=True,
                )
            has_open_question = original.state == State.NEEDS_INFO
            action.assignee_id, action.assigned_until = (
                original.assignee_id,
                original.assigned_until,
            )
            transition(
                original,
                State.SUPERSEDED,
                "action.superseded",
                in_force,
                actor=by.actor,
                detail={"superseded_by": action.id, "new_amount": amount},
                personal={"reason": reason} if reason else None,
                decided_by=by,
                decided_at=in_force.now,
            )
            # Lowering an amount is no way around what the original needed.
            for name in ("approvals_needed", "required_roles", "confirm", "hold"):
                setattr(action, name, getattr(original, name))
            action.amends = original
            admit(action, tool, in_force)
            action.owner_id = original.owner_id or action.owner_id
            enter(action, in_force, actor=by.actor)
            if has_open_question:
                transition(
                    action,
                    State.NEEDS_INFO,
                    "action.asked",
                    in_force,
                    actor=by.actor,
                    # Webhooks have told of this question once already.
                    detail={"carried_from": original.id, "repeat": True},
                )
    return action


def can_amend(action: Action, config: Config | None = None) -> bool:
    tool = (config or active()).tools.get(action.tool)
    return bool(tool and tool.amount_is_argument and action.money and not action.undo_of_id)


def _lowered(original: Action, amount: int, config: Config) -> tuple[Action, Tool]:
    tool = config.tools[original.tool]
    if not tool.money or not can_amend(original, config):
        raise _no_amount()
    _require_lower(amount, _amount(original))
    path, given = tool.money.amount, original.arguments
    lower = tool.money.write(Money.of(amount, original.currency), like=tool.argument(given, path))
    arguments = normalise(tool, tool.with_argument(given, path, lower))
    checked = checked_again(original, arguments, config)
    action = payload.draft(
        id=payload.amendment_id(original.id),
        key_digest=payload.key_digest(original.agent_id, original.scope, original.id, "amend"),
        agent=original.agent,
        scope=original.scope,
        tool=tool,
        connector=original.connector,
        arguments=arguments,
        checked=checked,
        case=original.case,
        recipient=original.recipient,
    )
    return action, tool


def _amount(action: Action) -> Money:
    if action.money is None:
        raise _no_amount()
    return action.money


def _no_amount() -> Conflict:
    return Conflict("not_amendable", "This action has no amount that can be changed.")


def _require_lower(amount: int, current: Money) -> None:
    if not 0 < amount < current.amount:
        raise Invalid(
            "invalid_amount",
            f"The new amount must be more than zero and less than {current}. "
            "For more, reject it and let the agent ask again.",
        )
