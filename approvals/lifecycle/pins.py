"""Compare what an upstream offers now with what was accepted, and act on any difference."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from django.db import transaction

from approvals.audit.record import record
from approvals.config.active import active, applied_at
from approvals.config.definitions import Change, by_name, fingerprint, is_same
from approvals.config.resolved import Config
from approvals.connectors.protocol import ConnectorError, Operation
from approvals.connectors.registry import close_if_older
from approvals.lifecycle import locks
from approvals.lifecycle.locks import InForce
from approvals.models import Action, Drift
from approvals.outbox.announce import announce_changed_tools
from approvals.policy.withholding import ToolChanged
from approvals.providers import calling
from approvals.tools.definition import Tool
from approvals.values.actors import POLICY, Actor
from approvals.values.errors import Busy
from approvals.values.states import State


class _CannotDrift(Exception):
    """Leaves `calling.provider` without a sign that the provider has answered."""


def confirm(config: Config, tool: Tool, connector: str) -> None:
    """Before a write. Raises a Refusal unless its upstream says just now what was pinned."""
    if tool.operation is None:
        return
    try:
        changed = look(config, connector)
    except ConnectorError as error:
        raise calling.unavailable(connector, error) from None
    if tool.name in changed:
        raise ToolChanged(tool.name)


def confirm_asked(config: Config, tool: Tool, raw: object) -> None:
    """Before its arguments are checked, since they may already follow the new definition."""
    if tool.operation:
        route = tool.route(raw) if isinstance(raw, dict) else None
        confirm(config, tool, route or min(tool.routes.values()))


def pinned_connectors(config: Config) -> set[str]:
    return {name for t in config.tools.values() if t.operation for name in t.routes.values()}


def watch(connector: str) -> None:
    """An upstream that does not answer has not changed. Health shows that it is down."""
    config = active()
    if connector in config.connectors:
        with suppress(ConnectorError, Busy):
            look(config, connector)


def look(config: Config, connector: str) -> dict[str, Change]:
    """Ask the upstream, and withhold or restore its tools. Gives those that have changed."""
    try:
        changes = _changes(config, connector)
        # A program that we started before its new definitions were accepted is still the old one.
        if changes and close_if_older(config.connectors[connector], _pinned_at(config, changes)):
            changes = _changes(config, connector)
    except _CannotDrift:
        return {}
    known = dict(Drift.objects.filter(connector=connector).values_list("tool", "pin"))
    if known != {name: _pin(change.after) for name, change in changes.items()}:
        with transaction.atomic():
            in_force = locks.begin_change("drift")
            if in_force.config.number == config.number:
                _note(connector, changes, in_force)
    return changes


def restore(row: Drift, in_force: InForce, *, by: Actor) -> None:
    """The upstream says again what was pinned."""
    record("tool.restored", actor=by, tool=row.tool, detail={"connector": row.connector})
    release(row, in_force)


def release(row: Drift, in_force: InForce) -> None:
    """Offer the tool again, and have what waited for it judged at once."""
    held = Action.objects.filter(state=State.APPROVED, tool=row.tool, error__code="tool_changed")
    # One that is locked is being judged, and looks again within a minute.
    held = Action.objects.filter(id__in=held.select_for_update(no_key=True, skip_locked=True))
    held.update(due_at=in_force.now, error=None)
    row.delete()


def detail_of(change: Change) -> dict[str, object]:
    """For the audit log."""
    return {
        "connector": change.connector,
        "operation": change.before.name,
        "pin": fingerprint(change.before),
        "new_pin": _pin(change.after),
        "difference": [line[:1000] for line in change.difference()] if change.after else [],
    }


def _changes(config: Config, connector: str) -> dict[str, Change]:
    with calling.provider(config, connector) as client:
        if (operations := client.live_operations()) is None:
            raise _CannotDrift
    live = by_name(operations)
    return {
        name: Change(name, connector, tool.operation, live.get(tool.operation.name))
        for name, tool in config.tools.items()
        if tool.operation
        and connector in tool.routes.values()
        and not is_same(tool.operation, live.get(tool.operation.name))
    }


def _pinned_at(config: Config, tools: Iterable[str]) -> datetime:
    return applied_at(max(config.tools[name].pinned_in for name in tools))


def _pin(operation: Operation | None) -> str:
    return fingerprint(operation) if operation else ""


def _note(connector: str, changes: dict[str, Change], in_force: InForce) -> None:
    for row in Drift.objects.filter(connector=connector).exclude(tool__in=changes):
        restore(row, in_force, by=POLICY)
    new = []
    for name, change in changes.items():
        seen = json.dumps(vars(change.after)) if change.after else ""
        columns = {"connector": connector, "seen": seen, "pin": _pin(change.after)}
        # Told once: a definition that keeps changing must not flood the log or a channel.
        if not Drift.objects.filter(tool=name).update(**columns):
            Drift.objects.create(tool=name, since=in_force.now, **columns)
            record("tool.changed", actor=POLICY, tool=name, detail=detail_of(change))
            new.append(name)
    announce_changed_tools(new, in_force.config, in_force.now)
