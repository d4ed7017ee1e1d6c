"""A reviewer gives an action other arguments. That is a new one, checked again from the start."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.db import transaction

from approvals.config.resolved import Config
from approvals.lifecycle import locks, payload
from approvals.lifecycle.admission import admit, budget_locks
from approvals.lifecycle.deciding.decisions import decider, open_for_decision
from approvals.lifecycle.deciding.refreshing import checked_again
from approvals.lifecycle.enforcement import recheck_siblings, void
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.transitions import enter, transition
from approvals.models import Action, Remark, User
from approvals.policy.warnings import MAYBE_SENT
from approvals.tools.definition import Tool
from approvals.values.changes import changed_places
from approvals.values.states import State

# Changing a write is no way around what the original needed.
_REQUIREMENTS = (
    *("approvals_needed", "required_roles", "required_teams", "queue", "confirm", "hold"),
    # `separate_taker` has no column, and is found through these.
    "rules",
)


class Amendment(NamedTuple):
    # Normalised, as `normalise` does it.
    arguments: dict[str, Any]
    # The paths in the tool's `editable` under which something changes.
    edited: tuple[str, ...] = ()


def replace_action(
    action_id: str,
    *,
    by: User,
    digest: str,
    reason: str,
    amendment_of: Callable[[Action, Tool], Amendment],
) -> Action:
    """The agent is told the reason. The claim and an open question pass to the new action."""
    while True:
        with transaction.atomic():
            in_force = locks.begin_change()
            original = locks.lock_action(action_id)
            by = decider(by)
            open_for_decision(original, in_force, digest)
        config = in_force.config
        tool = config.tools[original.tool]
        action = _draft(original, amendment_of(original, tool), by, config)
        with transaction.atomic():
            in_force = locks.begin_change(locks.target_lock(action))
            # What may be changed was decided before the provider was asked.
            if in_force.config.number != config.number:
                continue
            locks.take(budget_locks(in_force.config, action))
            original = locks.lock_action(action_id)
            for approval in open_for_decision(original, in_force, digest):
                void(approval, "amended", in_force)
            _take_the_place_of(original, action, decider(by), reason, in_force)
        recheck_siblings(action, in_force)
        if action.target != original.target:
            recheck_siblings(original, in_force)
        return action


def _draft(original: Action, amendment: Amendment, by: User, config: Config) -> Action:
    tool = config.tools[original.tool]
    action = payload.draft(
        id=payload.amendment_id(original.id),
        key_digest=payload.key_digest(original.agent_id, original.scope, original.id, "amend"),
        agent=original.agent,
        scope=original.scope,
        tool=tool,
        connector=original.connector,
        arguments=amendment.arguments,
        checked=checked_again(original, amendment.arguments, config),
        case=original.case,
        recipient=original.recipient,
    )
    action.staged_by, action.requested_by = by, original.requested_by
    action.edited = [] if _only_lowers(action, original, tool) else list(amendment.edited)
    action.editors = sorted({*original.editors, *([by.pk] if action.edited else [])})
    return action


def _only_lowers(action: Action, original: Action, tool: Tool) -> bool:
    """The one change that a reviewer may make and still approve, whichever form they used."""
    if not (tool.money and action.money and original.money):
        return False
    places = list(changed_places(original.arguments, action.arguments))
    return (
        places == [tuple(tool.steps_to(tool.money.amount))]
        and action.currency == original.currency
        and 0 < action.money.amount < original.money.amount
    )


def _take_the_place_of(
    original: Action, action: Action, by: User, reason: str, in_force: InForce
) -> None:
    if reason:
        original.remarks.create(
            kind=Remark.Kind.AMENDMENT, text=reason, author=by, created_at=in_force.now, shared=True
        )
    has_open_question = original.state == State.NEEDS_INFO
    # An editor's claim would keep it from the very people who can approve it.
    if original.assignee_id not in action.editors:
        action.assignee_id, action.assigned_until = original.assignee_id, original.assigned_until
    transition(
        original,
        State.SUPERSEDED,
        "action.superseded",
        in_force,
        actor=by.actor,
        detail={
            "superseded_by": action.id,
            **({"new_amount": action.amount} if _in_one_currency(action, original) else {}),
            **({"edited": action.edited} if action.edited else {}),
        },
        personal={"reason": reason} if reason else None,
        decided_by=by,
        decided_at=in_force.now,
    )
    for name in _REQUIREMENTS:
        setattr(action, name, getattr(original, name))
    action.warnings = [each for each in original.warnings if each["code"] == MAYBE_SENT]
    action.amends = original
    admit(action, in_force.config.tools[action.tool], in_force)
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


def _in_one_currency(action: Action, original: Action) -> bool:
    """An event has one currency for all its amounts."""
    return action.amount is not None and action.currency == original.currency
