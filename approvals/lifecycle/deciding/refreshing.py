from typing import Any

from django.db import transaction

from approvals.audit.record import record
from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.connectors.protocol import Checked
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import enforce, recheck
from approvals.models import Action
from approvals.providers import calling
from approvals.tools.definition import Tool
from approvals.values.actors import POLICY, Actor
from approvals.values.errors import Conflict, Forbidden, Refusal
from approvals.values.states import WAITING


def refresh_facts(action_id: str, *, by: Actor = POLICY) -> Action:
    """Ask the provider again about a waiting action, and judge it on what it says."""
    action = recheck(action_id)
    config = active()
    if action.state not in WAITING or action.tool not in config.tools:
        return action
    try:
        checked = checked_again(action, action.arguments, config)
    except Refusal as refusal:
        # Whoever decides next, and whoever audits that, must know that the facts are old.
        record(
            "action.refresh_failed",
            actor=by,
            action=action,
            detail={"code": refusal.code},
            personal={"message": refusal.message},
        )
        raise
    with transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        if action.state in WAITING:
            enforce(action, in_force, facts=checked.facts)
    return action


def checked_again(action: Action, arguments: dict[str, Any], config: Config) -> Checked:
    """Fresh facts about the very record that the action was staged for.

    Other arguments make another write, whose facts owe nothing to those that were read before.
    They may name another record, if it is the same customer's at the same provider.
    """
    is_same_write = arguments == action.arguments
    connector, checked = calling.checked(
        config,
        config.tools[action.tool],
        arguments,
        customer=action.scope or None,
        recipient=action.recipient or None,
        thread=action.thread,
        earlier=action.facts if is_same_write else None,
    )
    owner = (connector, checked.customer or action.scope or None)
    is_same_owner = owner == (action.connector, action.customer_id)
    if _names_another_target(action, arguments, config.tools[action.tool]):
        if not is_same_owner:
            raise Forbidden(
                "other_owner",
                "That record is another customer's, or in another system. "
                "Name one of this customer's, or reject the action.",
            )
    elif not is_same_owner or checked.target != action.target:
        raise Conflict("target_changed", "The id now names another record or customer. Reject it.")
    return checked


def _names_another_target(action: Action, arguments: dict[str, Any], tool: Tool) -> bool:
    return tool.target_in(arguments) != tool.target_in(action.arguments)
