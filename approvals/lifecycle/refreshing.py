from django.db import transaction

from approvals import providers
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import enforce, recheck
from approvals.models import Action
from approvals.policy.active import active
from approvals.states import WAITING


def refresh_facts(action_id: str) -> Action:
    """Ask the provider again about a waiting action, and judge it on what it says."""
    action = recheck(action_id)
    config = active()
    if action.state not in WAITING or action.tool not in config.tools:
        return action
    _, checked = providers.checked(
        config,
        config.tools[action.tool],
        action.arguments,
        customer=action.scope or None,
        recipient=action.recipient or None,
    )
    with transaction.atomic():
        controls = locks.hold_controls()
        action = locks.lock_action(action_id)
        if action.state in WAITING:
            enforce(action, controls, facts=checked.facts)
    return action
