"""A person takes a reversible write back. The undo is a new action of its own."""

from typing import Any

from django.db import transaction

from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.lifecycle import locks, payload
from approvals.lifecycle.admission import admit, budget_locks
from approvals.lifecycle.deciding.decisions import decider
from approvals.lifecycle.refusals import refusable
from approvals.lifecycle.transitions import enter
from approvals.models import Action, User
from approvals.providers import calling
from approvals.tools.arguments import normalise
from approvals.tools.definition import Tool
from approvals.values.errors import Conflict, no_such_action
from approvals.values.states import HOLDING, State


def undo(action_id: str, *, by: User) -> Action:
    with refusable("undo", action_id, by):
        original = Action.objects.select_related("agent").filter(id=action_id).first()
        if original is None:
            raise no_such_action()
        by = decider(by)
        config = active()
        original = in_force_through(original, undos_of(original)) or original
        earlier_undos = _require_undoable(original, config)
        action, tool = _reverse_of(original, earlier_undos, config)
        action.staged_by, action.undo_of = by, original
        # It tells of the original, so a confined queue keeps it.
        action.queue = original.queue
        with transaction.atomic():
            in_force = locks.begin_change(locks.key_lock(original.key_digest))
            if _require_undoable(original, config) != earlier_undos:
                raise Conflict("already_undone", "Someone else has just tried this. Look again.")
            locks.take([locks.target_lock(action)])
            locks.take(budget_locks(in_force.config, action))
            admit(action, tool, in_force)
            enter(action, in_force, actor=by.actor)
    return action


def undos_of(action: Action) -> list[Action]:
    """Its undo, the undo of that, and so on. Those that came to nothing are left out."""
    chain = [action]
    while (
        following := chain[-1].undos.filter(state__in=HOLDING).select_related("staged_by").first()
    ):
        chain.append(following)
    return chain[1:]


def in_force_through(action: Action, undos: list[Action]) -> Action | None:
    """The write to take back now: itself, or the undo that restored it. None if it is undone."""
    latest = [action, *undos][-1]
    return latest if len(undos) % 2 == 0 and latest.state == State.SUCCEEDED else None


def why_no_undo(action: Action, config: Config) -> str:
    """Empty if there is a way to take it back."""
    if action.irreversible:
        return "This action is irreversible."
    if action.state != State.SUCCEEDED:
        return "Only a write that has succeeded can be undone."
    if not action.undo:
        if not action.personal_part:
            return "The way to undo this write was erased with the customer's details."
        return "The provider gave no way to undo this write."
    name = action.undo["tool"]
    if name not in config.tools or not config.tools[name].is_write:
        return f"Undoing this takes the write {name[:64]}, which the configuration lacks."
    return ""


def changed_since(original: Action, facts: dict[str, Any], config: Config) -> Conflict | None:
    """The agent can read a failed undo's message, so it quotes no sensitive value."""
    recipe = original.undo or {}
    tools = map(config.tools.get, (original.tool, recipe.get("tool", "")))
    sensitive = {name for tool in tools if tool for name in tool.sensitive}
    for name, value in recipe.get("expect", {}).items():
        if facts.get(name) == value:
            continue
        now, then = (calling.provider_words(each)[:200] for each in (facts.get(name), value))
        is_quotable = name not in sensitive and not isinstance(value, dict | list)
        how = f": it is now “{now}”, not “{then}”" if is_quotable else ""
        message = f"The {name.replace('_', ' ')} has changed since{how}. Nothing was overwritten."
        return Conflict("changed_since", message)
    return None


def _require_undoable(original: Action, config: Config) -> int:
    """Gives the number of undos that were tried and came to nothing."""
    if why := why_no_undo(original, config):
        raise Conflict("not_undoable", why)
    states = list(original.undos.values_list("state", flat=True))
    if any(state in HOLDING for state in states):
        raise Conflict("already_undone", "This has been undone already, or is being undone.")
    return len(states)


def _reverse_of(original: Action, earlier_undos: int, config: Config) -> tuple[Action, Tool]:
    recipe = original.undo or {}
    tool = config.tools[recipe["tool"]]
    arguments = normalise(tool, recipe["arguments"])
    connector, checked = calling.checked(
        config, tool, arguments, customer=original.scope or None, thread=original.thread
    )
    # A provider's reply must not be able to aim a person's undo at something else.
    if connector != original.connector or checked.customer not in (original.customer_id, None):
        raise Conflict("not_undoable", "The provider's undo is for another system or customer.")
    if conflict := changed_since(original, checked.facts, config):
        raise conflict
    key_digest = payload.key_digest(
        original.agent_id, original.scope, f"{original.id}:{earlier_undos}", "undo"
    )
    action = payload.draft(
        id=payload.action_id(key_digest),
        key_digest=key_digest,
        agent=original.agent,
        scope=original.scope,
        tool=tool,
        connector=connector,
        arguments=arguments,
        checked=checked,
        case={},
        recipient="",
    )
    action.title = f"Undo: {original.title}"
    return action, tool
