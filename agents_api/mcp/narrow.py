"""/mcp: one tool for each grant, and the tools about actions."""

from mcp import types

from agents_api import operations
from agents_api.mcp.catalogue import OWN, Json, ToolResult, described, run_own, stand_ins
from agents_api.mcp.writing import option_names, write
from approvals.config.active import active
from approvals.policy.menu import Caller
from approvals.tools.catalogue import RESERVED_ARGUMENTS


def tools(caller: Caller) -> list[types.Tool]:
    granted = map(described, operations.granted_tools(caller).values())
    return [*granted, *(own.tool for own in OWN.values())]


def call(caller: Caller, name: str, raw: Json) -> ToolResult:
    if name in OWN:
        return run_own(caller, name, raw)
    tool = active().tools.get(name)
    # A write that is no longer listed still goes to staging, which knows a replay of it.
    if not (tool.is_write if tool else "idempotency_key" in raw):
        return ToolResult(operations.read(caller, name, raw))
    meant = {stand_in: real for real, stand_in in stand_ins(tool).items()} if tool else {}
    options = option_names(tool)
    ours = {*RESERVED_ARGUMENTS, *options.values()}
    arguments = {
        meant.get(field, field): value for field, value in raw.items() if field not in ours
    }
    body = {option: raw[called] for option, called in options.items() if called in raw}
    body |= {"tool": name, "arguments": arguments, "case": raw.get("case")}
    return ToolResult(write(caller, body, raw.get("idempotency_key")))
