"""Each operation as an MCP tool."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mcp import types

from agents_api import operations, schemas
from agents_api.inlining import Schema, reply_schema, request_schema
from agents_api.mcp.writing import OFFERED, option_names
from approvals.agents.agent_view import ActionView
from approvals.policy.menu import Caller
from approvals.tools.catalogue import RESERVED_ARGUMENTS
from approvals.tools.definition import Tool
from approvals.tools.offered_arguments import offered_arguments
from approvals.tools.results import published
from approvals.tools.schemas import closed
from approvals.values.states import Effect

Json = dict[str, Any]

# A model pays for every row, so its pages are shorter than a program's.
PAGE = 5
# The OpenAI Agents SDK gives up on a call after five seconds, unless it is told otherwise.
SUGGESTED_WAIT_SECONDS = 3

ACTION = reply_schema(ActionView)

# What follows is repeated for every write on the menu, so it says only what a model needs.
# get_action lists all of an action's fields, and an error names any limit that a case breaks.
_TEXT = {"type": "string"}
BRIEF_ACTION: Schema = {
    "type": "object",
    "properties": {"id": _TEXT, "state": _TEXT, "done": {"type": "boolean"}, "next": _TEXT},
    "additionalProperties": True,
}
CASE: Schema = {
    "type": "object",
    "properties": {
        "summary": _TEXT | {"description": "Tell the reviewer why this is right."},
        "evidence": {"type": "array", "items": closed({"label": _TEXT, "url": _TEXT})},
        "claims": {
            "type": "array",
            "items": closed({"name": _TEXT, "value": {"type": ["string", "number", "boolean"]}}),
            "description": "Facts you believe, like amount_paid.",
        },
    },
    "required": ["summary"],
    "additionalProperties": False,
}
IDEMPOTENCY_KEY: Schema = _TEXT | {
    "description": "Names this request, like ticket-881. Keep it on retries, or it acts twice.",
}
# These would take the key and the case for arguments.
_ABOUT_EVERY_FIELD = ("maxProperties", "propertyNames")


def hints(*, reads: bool, destroys: bool = False, outside: bool = False) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=destroys,
        idempotent_hint=True,
        open_world_hint=outside,
    )


def stand_ins(tool: Tool) -> dict[str, str]:
    """Other names for an upstream's arguments that are named like those we add to a write."""
    fields, names = tool.arguments["properties"], {}
    for name in RESERVED_ARGUMENTS & fields.keys():
        names[name] = f"upstream_{name}"
        while names[name] in fields:
            names[name] += "_"
    return names


def described(tool: Tool) -> types.Tool:
    schema = offered_arguments(tool)
    destroys = tool.effect == Effect.IRREVERSIBLE
    if tool.is_write:
        added = {"idempotency_key": IDEMPOTENCY_KEY, "case": CASE}
        named = stand_ins(tool)
        required = list(added) if destroys else ["idempotency_key"]
        added |= {option_names(tool)[name]: field for name, field in OFFERED.items()}
        schema = {key: held for key, held in schema.items() if key not in _ABOUT_EVERY_FIELD} | {
            "properties": {named.get(n, n): one for n, one in schema["properties"].items()} | added,
            "required": [*(named.get(n, n) for n in schema.get("required", [])), *required],
        }
    return types.Tool(
        name=tool.name,
        title=tool.label,
        description=tool.description,
        input_schema=schema,
        output_schema=BRIEF_ACTION if tool.is_write else published(tool),
        annotations=hints(reads=not tool.is_write, destroys=destroys, outside=True),
    )


class Own(NamedTuple):
    """A tool about actions themselves, which needs no grant."""

    tool: types.Tool
    effect: Effect
    run: Callable[[Caller, Json], Any]


def _own(
    name: str,
    effect: Effect,
    description: str,
    arguments: Schema,
    run: Callable[[Caller, Json], Any],
    result: Schema = BRIEF_ACTION,
) -> tuple[str, Own]:
    tool = types.Tool(
        name=name,
        title=name.replace("_", " ").capitalize(),
        description=description,
        input_schema=arguments,
        output_schema=result,
        annotations=hints(reads=effect == Effect.READ, destroys=effect == Effect.IRREVERSIBLE),
    )
    return name, Own(tool, effect, run)


def _list_actions(caller: Caller, raw: Json) -> schemas.ActionPage:
    return operations.list_actions(caller, raw | {"limit": raw.get("limit") or PAGE})


_STATUS = request_schema(schemas.Status)
_STATUS["properties"]["wait"]["description"] = (
    f"Seconds to wait until it is done or needs your answer. Use {SUGGESTED_WAIT_SECONDS}, since "
    "some clients give up sooner than a longer wait ends. People can take hours: do not loop."
)
_LISTING = request_schema(schemas.Listing)
_LISTING["properties"]["limit"]["default"] = PAGE
_PAGE_OF_ACTIONS = reply_schema(schemas.ActionPage)
_PAGE_OF_ACTIONS["properties"]["items"]["items"] = BRIEF_ACTION

OWN = dict(
    [
        _own(
            "get_action",
            Effect.READ,
            "Read the status of one action, or wait for its outcome. A wait that runs out is not a "
            "rejection. Not for finding an action whose id you lack: use list_actions.",
            _STATUS,
            operations.get_action,
            ACTION,
        ),
        _own(
            "list_actions",
            Effect.READ,
            "List the actions you staged, newest first, to see what was already asked for. "
            "Not for following one action: use get_action.",
            _LISTING,
            _list_actions,
            _PAGE_OF_ACTIONS,
        ),
        _own(
            "cancel_action",
            Effect.IRREVERSIBLE,
            "Withdraw an action that has not been sent. It cannot take back one that has run. "
            "Not for replying to a reviewer: use answer_question.",
            request_schema(schemas.ActionId),
            operations.cancel_action,
        ),
        _own(
            "answer_question",
            Effect.REVERSIBLE,
            "Answer the reviewer's question on an action in state needs_info, which puts it back "
            "in their queue. Not for changing the request: use cancel_action and stage a new one.",
            request_schema(schemas.Answer),
            operations.answer_question,
        ),
    ]
)


class ToolResult(NamedTuple):
    result: Any
    # How long the caller would wait for the action in `result` to end.
    wait: float = 0


def run_own(caller: Caller, name: str, raw: Json) -> ToolResult:
    result = OWN[name].run(caller, raw)
    return ToolResult(result, schemas.Status.read(raw).wait if name == "get_action" else 0)
