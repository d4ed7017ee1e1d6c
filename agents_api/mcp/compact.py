"""/mcp/compact: three tools, however large the catalogue."""

import json
from typing import Any

from mcp import types
from pydantic import Field, SkipValidation

from agents_api import bodies, operations
from agents_api.inlining import request_schema
from agents_api.mcp import writing
from agents_api.mcp.catalogue import CASE, IDEMPOTENCY_KEY, OWN, Json, ToolResult, hints, run_own
from agents_api.mcp.planning import plan
from agents_api.schemas import Request
from approvals.agents.calls import refusals_recorded
from approvals.policy.menu import Caller
from approvals.values.errors import Forbidden, Invalid
from approvals.values.states import Effect
from approvals.values.ties import invalid_field


class Plan(Request):
    job: str = Field(max_length=2000, description="The job in a few words, or a tool's name.")


class Read(Request):
    tool: str = Field(max_length=200, description="An operation's name, from plan.")
    arguments: SkipValidation[dict[str, Any]] = Field(
        default={}, description="As its schema from plan says."
    )


class Write(Read):
    idempotency_key: SkipValidation[str | None] = None
    case: SkipValidation[str | None] = None
    after: SkipValidation[str | None] = None
    preview: SkipValidation[bool | None] = None
    thread: SkipValidation[str | None] = None
    metadata: SkipValidation[dict[str, str] | None] = None


_WRITE = request_schema(Read)
_WRITE["properties"] |= {"idempotency_key": IDEMPOTENCY_KEY, "case": CASE, **writing.OFFERED}

_TOOLS = [
    types.Tool(
        name="plan",
        description="Find the operations for a job, with their schemas. Call it first. "
        "Not for running one: use read or write.",
        input_schema=request_schema(Plan),
        annotations=hints(reads=True),
    ),
    types.Tool(
        name="read",
        description="Run an operation that changes nothing. To follow an action, read get_action "
        "with {action_id, wait}. Not for changes: use write.",
        input_schema=request_schema(Read),
        annotations=hints(reads=True, outside=True),
    ),
    types.Tool(
        name="write",
        description="Stage a change, with an idempotency_key and a case, and get its action at "
        "once. A person approves whatever is irreversible: it has happened only once the state is "
        "succeeded. Also runs cancel_action and answer_question. Not for look-ups: use read.",
        input_schema=_WRITE,
        annotations=hints(reads=False, destroys=True, outside=True),
    ),
]


def tools(caller: Caller) -> list[types.Tool]:
    return _TOOLS


def call(caller: Caller, name: str, raw: Json) -> ToolResult:
    if name == "plan":
        return ToolResult(plan(caller, operations.request(Plan, caller, "plan", raw).job))
    if name == "read":
        read = operations.request(Read, caller, "read", raw)
        if read.tool in OWN:
            return _run_own(caller, name, read)
        return ToolResult(operations.read(caller, read.tool, read.arguments))
    if name == "write":
        write = operations.request(Write, caller, "stage", raw)
        if write.tool in OWN:
            return _run_own(caller, name, write)
        body = {field: value for field, value in write if field != "idempotency_key"}
        return ToolResult(writing.write(caller, body, write.idempotency_key))
    with refusals_recorded(caller, "call", raw, tool=name):
        raise Forbidden("tool_not_listed", "The tools here are plan, read and write.")


def _run_own(caller: Caller, called: str, asked: Read) -> ToolResult:
    right = "read" if OWN[asked.tool].effect == Effect.READ else "write"
    with refusals_recorded(caller, asked.tool, asked.arguments):
        if called != right:
            raise Invalid(f"not_a_{called}", f"{asked.tool} is a {right}: call it with {right}.")
        if getattr(asked, "preview", None) not in (None, False, "", "false"):
            raise invalid_field("preview", f"{asked.tool} has none: leave it out to run it")
        sent: Any = asked.arguments
        text = sent if isinstance(sent, str) else json.dumps(sent)
        arguments = bodies.parse_arguments(text.encode())
    return run_own(caller, asked.tool, arguments)
