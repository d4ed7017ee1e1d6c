"""The review page's way to the verdict."""

from datetime import datetime
from types import SimpleNamespace
from typing import Any

from approvals.lifecycle import context
from approvals.lifecycle.locks import Controls
from approvals.lifecycle.verdict import judge
from approvals.models import Action
from approvals.policy.active import active
from approvals.tools.definition import Tool


def siblings_of(action: Action, tool: Tool, now: datetime) -> list[Action]:
    return context.siblings_of(action, tool, Controls(now, active(), frozenset()))


def assess(action: Action, tool: Tool, siblings: list[Action], controls: Controls) -> Any:
    asked = judge(action, context.context_of(action, controls)).asked
    return SimpleNamespace(verdict=asked or SimpleNamespace(bulk=False, rules=[]))
