"""A write over MCP, where what REST has in its body stands beside the tool's own arguments."""

from typing import Any

from agents_api import operations
from agents_api.inlining import Schema
from agents_api.schemas import Preview, Request
from approvals.agents.agent_view import ActionView
from approvals.policy.menu import Caller
from approvals.tools.definition import Tool

# The menu shows only these. A thread and metadata are the application's business, not a model's.
OFFERED: dict[str, Schema] = {
    "after": {"type": "string", "description": "An action id that must succeed first."},
    "preview": {"type": "boolean"},
}
OPTIONS = (*OFFERED, "thread", "metadata")


class Intent(Request):
    preview: bool = False


def option_names(tool: Tool | None) -> dict[str, str]:
    """What each option is called on this tool. It gives way to an argument of the same name."""
    schema: Schema = tool.arguments if tool else {"additionalProperties": False}
    takes_any = schema.get("additionalProperties") is not False or "patternProperties" in schema
    return {
        name: f"secondkey_{name}" if takes_any or name in schema.get("properties", ()) else name
        for name in OPTIONS
    }


def write(caller: Caller, body: dict[str, Any], idempotency_key: Any) -> ActionView | Preview:
    intent = operations.request(Intent, caller, "stage", {"preview": body.get("preview")})
    body = {name: value for name, value in body.items() if name != "preview"}
    if intent.preview:
        return operations.preview(caller, body)
    return operations.stage(caller, body, idempotency_key)[0]
