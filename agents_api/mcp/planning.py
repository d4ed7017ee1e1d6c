"""Find the operations for a job."""

import json
from typing import Any

from agents_api import operations
from agents_api.mcp.catalogue import OWN
from agents_api.mcp.ranking import Described, scores
from approvals.policy.menu import Caller
from approvals.tools.definition import Tool
from approvals.tools.json_schema.structure import parts
from approvals.tools.offered_arguments import offered_arguments
from approvals.values.states import Effect

MAX_OPERATIONS_DESCRIBED = 5
MAX_OTHERS_NAMED = 40
# Beyond the first few, an operation is only named if its schema would take the reply over this.
MAX_PLAN_BYTES = 16 * 1024
MIN_OPERATIONS_DESCRIBED = 3


def plan(caller: Caller, job: str) -> dict[str, Any]:
    granted = operations.granted_tools(caller)
    catalogue = [
        *(Described(t.name, t.description, _argument_names(t)) for t in granted.values()),
        *(Described(name, own.tool.description or "", ()) for name, own in OWN.items()),
    ]
    fit = scores(catalogue, job)
    ranked = sorted(catalogue, key=lambda one: -fit[one.name])
    best = [_entry(one, granted) for one in ranked[:MAX_OPERATIONS_DESCRIBED] if fit[one.name]]
    while len(best) > MIN_OPERATIONS_DESCRIBED and len(json.dumps(best)) > MAX_PLAN_BYTES:
        best.pop()
    others = [one.name for one in ranked[len(best) :]]
    advice = (
        "Pass an operation's tool and arguments to the tool in its call_with."
        if best
        else "Nothing matches those words."
    )
    if others:
        advice += f" There are {len(others)} others: plan with a name to get its schema."
    return {"operations": best, "others": others[:MAX_OTHERS_NAMED], "next": advice}


def _argument_names(tool: Tool) -> tuple[str, ...]:
    """With those one level down, where a request's body has them."""
    fields = tool.arguments["properties"]
    inner = (part.get("properties", ()) for field in fields.values() for part in parts(field))
    return (*fields, *(name for names in inner for name in names))


def _entry(one: Described, granted: dict[str, Tool]) -> dict[str, Any]:
    if tool := granted.get(one.name):
        effect, arguments = tool.effect, offered_arguments(tool)
    else:
        effect, arguments = OWN[one.name].effect, OWN[one.name].tool.input_schema
    return {
        "tool": one.name,
        "call_with": "read" if effect == Effect.READ else "write",
        "effect": effect.value,
        "description": one.description,
        "arguments": arguments,
    }
