"""A tool's `available`: what its target can still give, and what our other writes hold of it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from fractions import Fraction
from typing import Any

from approvals.config.expressions import NotEvaluable, value_of
from approvals.models import Action
from approvals.tools.definition import Tool
from approvals.tools.facts import known_in
from approvals.values.errors import Invalid
from approvals.values.money import MAX_MINOR_UNITS, Money, exact
from approvals.values.redaction import redact_text
from approvals.values.states import HOLDING

_FACT_PATH = re.compile(r"(?<![\w.])facts((?:\.\w+\b(?!\s*\())+)")


def available_by(action: Action, tool: Tool, facts: Mapping[str, Any], now: datetime) -> int:
    """The provider's own figure, in minor units. Raises Invalid if there is no telling."""
    assert tool.money
    assert tool.money.available
    variables = {
        "tool": action.tool,
        "agent": action.agent_id,
        "customer": action.customer_id or "",
        "thread": action.thread,
        "arguments": action.arguments,
        "facts": known_in(facts),
        "now": now,
    }
    try:
        value = value_of(tool.money.available, variables)
        minor = Fraction(exact(value)) * 10 ** tool.money.decimals(action.currency)
    except (NotEvaluable, ValueError) as error:
        raise Invalid(
            "available_unknown",
            f"Refused, because what is available could not be worked out: "
            f"{redact_text(str(error))[:200].rstrip('.')}. Hand the case to a person.",
        ) from None
    # CEL subtracts in binary, where 100.10 - 0.20 falls a hair short of 99.90.
    whole = math.floor(round(minor, 3) if isinstance(value, float) else minor)
    return min(max(0, whole), MAX_MINOR_UNITS)


def held_by(holders: Iterable[Action]) -> int:
    return sum(other.amount or 0 for other in holders)


def require_available(action: Action, tool: Tool, left: int) -> None:
    assert tool.money
    assert action.money
    if action.money.amount > left:
        rest, on = Money.of(left, action.currency), f" on {action.target}" if action.target else ""
        raise Invalid(
            "exceeds_available",
            f"{action.money} is more than is available{on}. After what is paid or open, "
            f"{rest} is left ({tool.money.write(rest)} in {tool.money.unit} units).",
            available=tool.money.write(rest),
        )


def moved_by_us(action: Action, tool: Tool, siblings: Sequence[Action]) -> set[str]:
    """The paths of the facts behind `available`, if our own writes explain how it has fallen."""
    if not (tool.money and tool.money.available and action.money):
        return set()
    ours = held_by(
        other
        for other in siblings
        if other.first_sent_at
        and other.state in HOLDING
        and (other.finished_at is None or other.finished_at >= action.created_at)
    )
    try:
        was, now = (
            available_by(action, tool, facts, action.created_at)
            for facts in (action.staged_facts, action.facts)
        )
    except Invalid:
        return set()
    return _paths_behind(tool.money.available, tool) if 0 < was - now <= ours else set()


def _paths_behind(source: str, tool: Tool) -> set[str]:
    """Through the facts that are worked out from others."""
    paths = {path.removeprefix(".") for path in _FACT_PATH.findall(source)}
    # A fact uses only earlier ones, so one pass backwards reaches them all.
    for name, fact in reversed(list(tool.facts.items())):
        if any(path.partition(".")[0] == name for path in paths):
            paths |= {path.removeprefix(".") for path in _FACT_PATH.findall(fact.value)}
    return paths
