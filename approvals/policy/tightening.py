"""What rules ask of an action is stored on it, and only ever gets stricter."""

from datetime import timedelta
from typing import Any

from approvals.config.resolved import Config
from approvals.models import Action, Attention
from approvals.policy.rules import DEFAULT_EXPIRY, Requirements
from approvals.values.states import WAITING


def tightened(action: Action, asked: Requirements, config: Config) -> dict[str, Any]:
    """The action's requirement columns, each as strict as it was or as the rules now ask."""
    is_new = action._state.adding
    start = action.created_at + (action.stretched_by or timedelta())
    teams = sorted({*action.required_teams, *asked.teams})
    # It can move between confined queues, but a changed rule never brings it into the open.
    stays_confined = config.teams_of(action.queue) and not config.teams_of(asked.queue)
    columns: dict[str, Any] = {
        "approvals_needed": max(action.approvals_needed, asked.approvals, len(teams)),
        "required_teams": teams,
        "required_roles": sorted({*action.required_roles, *asked.roles}),
        "confirm": sorted({*action.confirm, *asked.confirm}),
        "bulk": asked.bulk and (is_new or action.bulk) and not action.editors,
        "queue": action.queue if stays_confined else asked.queue,
        "hold": max(filter(None, [action.hold, asked.hold]), default=None),
    }
    if is_new:
        columns["expires_at"] = start + (asked.expires_after or DEFAULT_EXPIRY)
    elif asked.expires_after:
        columns["expires_at"] = min(action.expires_at, start + asked.expires_after)
    may_escalate = is_new or (action.state in WAITING and action.attention != Attention.ESCALATED)
    if asked.escalate_after and may_escalate:
        columns["escalate_at"] = min(
            filter(None, [action.escalate_at, start + asked.escalate_after])
        )
    if action.run_after and columns["hold"] != action.hold and action.state not in WAITING:
        longer = columns["hold"] - (action.hold or timedelta())
        columns["run_after"] = action.run_after + longer
        columns["expires_at"] = columns.get("expires_at", action.expires_at) + longer
        columns["stretched_by"] = (action.stretched_by or timedelta()) + longer
    # A rule keeps the version that it first applied from, until a later one asks for more.
    rules = {rule["name"]: rule for rule in action.rules}
    asks_more = any(getattr(action, name) != value for name, value in columns.items())
    rules |= {rule["name"]: rule for rule in asked.rules if asks_more or rule["name"] not in rules}
    return columns | {"rules": list(rules.values())}
