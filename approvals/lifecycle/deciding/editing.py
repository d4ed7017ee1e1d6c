"""A reviewer edits the arguments that a tool lists as `editable`. Someone else then approves."""

from functools import partial
from typing import Any

from approvals.lifecycle.deciding.replacing import Amendment, replace_action
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.models import Action, User
from approvals.tools.arguments import normalise
from approvals.tools.definition import Tool
from approvals.tools.editable import Reach
from approvals.values.changes import changed_places, dotted
from approvals.values.errors import Conflict, Forbidden, Invalid, Refusal
from approvals.values.redaction import excerpt

REASON_MISSING = "Say why you change it. The agent and the approver are told."


def edit(
    action_id: str, *, by: User, digest: str, arguments: dict[str, Any], reason: str
) -> Action:
    """`arguments` are all of them, as they are to be."""
    with refusable("edit", action_id, by):
        reason = typed_text(reason, "reason", missing=REASON_MISSING)
        edited = partial(_edited, arguments)
        try:
            return replace_action(
                action_id, by=by, digest=digest, reason=reason, amendment_of=edited
            )
        except Conflict as refusal:
            if refusal.code != "target_changed":
                raise
            # The usual words blame the target's id, which this editor has not touched.
            message = "With these values it concerns another record or customer. Reject it instead."
            raise Conflict(refusal.code, message) from None


def why_not_editable(action: Action, tool: Tool | None) -> Refusal | None:
    if action.undo_of_id:
        return Conflict("not_editable", "An undo puts back what was there, so it cannot be edited.")
    if not (tool and tool.editable):
        return Conflict("not_editable", f"Nothing in {action.tool} is listed as editable.")
    return None


def _edited(typed: dict[str, Any], original: Action, tool: Tool) -> Amendment:
    if refusal := why_not_editable(original, tool):
        raise refusal
    arguments = normalise(tool, typed)
    places = list(changed_places(original.arguments, arguments))
    if not places:
        raise Invalid("nothing_changed", "Nothing was changed. Change a value, or go back.")
    reaches = {path: Reach.of(tool, [path]) for path in tool.editable}
    for steps in places:
        if not any(reach.covers(steps) for reach in reaches.values()):
            raise Forbidden("not_editable", f"{excerpt(dotted(steps), 200)} cannot be edited.")
    # These go into the permanent log, so they are the configuration's words, not a value's keys.
    touched = (path for path, reach in reaches.items() if any(map(reach.covers, places)))
    return Amendment(arguments, tuple(touched))
