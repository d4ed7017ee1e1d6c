"""A tool whose definition has changed at its upstream is kept from agents."""

import json
from collections.abc import Iterable
from datetime import datetime

from approvals.config.definitions import Change
from approvals.config.resolved import Config
from approvals.connectors.protocol import Operation
from approvals.models import Drift
from approvals.models.statements import Query
from approvals.tools.definition import Tool
from approvals.values.errors import Conflict

_WITHHELD = Query("SELECT tool FROM approvals_drift")


class ToolChanged(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(
            "tool_changed",
            f"{name} has changed at its upstream, and is withheld until an admin accepts the "
            "change. Nothing was done. Try again later.",
        )


def withheld_among(tools: Iterable[Tool]) -> set[str]:
    """Asks the database only if one of them has an upstream."""
    pinned = {tool.name for tool in tools if tool.operation}
    return pinned and pinned & {name for (name,) in _WITHHELD().rows}


def refuse_if_withheld(tool: Tool) -> None:
    if withheld_among([tool]):
        raise ToolChanged(tool.name)


def changes_seen(config: Config) -> list[tuple[Change, datetime]]:
    """What upstreams said when they were last asked, each with when it first differed."""
    found = []
    for row in Drift.objects.order_by("tool"):
        if (tool := config.tools.get(row.tool)) and tool.operation:
            seen = Operation(**json.loads(row.seen)) if row.seen else None
            found.append((Change(row.tool, row.connector, tool.operation, seen), row.since))
    return found
