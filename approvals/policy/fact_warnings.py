"""What a reviewer is told of a tool's declared facts."""

from collections.abc import Iterator
from contextlib import suppress

from approvals.config.expressions import NotEvaluable, facts_used, holds, variables_used
from approvals.models import Action
from approvals.tools.definition import Tool
from approvals.tools.facts import MISSING, missing_from


def fact_warnings(action: Action, tool: Tool) -> Iterator[tuple[str, str]]:
    """Each as a code and a sentence. Agents read these too, so the causes are left out."""
    if missing := missing_from(action.facts):
        names = ", ".join(name.replace("_", " ") for name in sorted(missing))
        yield "facts_missing", f"Could not be read: {names}. Do not assume that all is well."
    if tool.done_when and _is_done(action, tool):
        yield "already_done", "The provider's records now show it as done, so it will not be sent."


def not_comparable(action: Action, tool: Tool) -> set[str]:
    """Facts whose difference from staging is no news: one side is missing, or the clock moved."""
    timed: set[str] = set()
    for name, fact in tool.facts.items():
        if fact.value and ("now" in variables_used(fact.value) or facts_used(fact.value) & timed):
            timed.add(name)
    return {MISSING, *missing_from(action.facts), *missing_from(action.staged_facts), *timed}


def _is_done(action: Action, tool: Tool) -> bool:
    variables = {
        "tool": action.tool,
        "arguments": action.arguments,
        "facts": action.facts,
        "customer": action.customer_id or "",
        "now": action.facts_at,
    }
    with suppress(NotEvaluable):
        return holds(tool.done_when, variables)
    return False
