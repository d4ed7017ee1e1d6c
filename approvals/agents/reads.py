"""Read tools: scope, bound, redact, record."""

from collections.abc import Callable
from typing import Any

from approvals.agents.calls import refusals_recorded, worth_keeping
from approvals.audit.record import record
from approvals.config.resolved import Config
from approvals.connectors.protocol import Refused, Unavailable
from approvals.policy.menu import Caller, granted_tool
from approvals.policy.withholding import refuse_if_withheld
from approvals.providers import calling
from approvals.providers.reading import Result
from approvals.tools import results
from approvals.tools.arguments import normalise
from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool
from approvals.tools.ids import PAYMENT_FIELD, RESULT_IDS
from approvals.tools.reads import problem_with
from approvals.values.errors import Invalid, Refusal
from approvals.values.redaction import excerpt, redact, storable_text

Json = dict[str, Any]
# Gives a reply that is confined to the caller, or raises a Refusal.
Source = Callable[[Config, Caller, Tool, Json], Result]

MAX_ID_LENGTH = 500


def read(config: Config, caller: Caller, name: str, raw: Any, *, source: Source) -> Json:
    with refusals_recorded(caller, "read", raw, tool=name):
        tool = granted_tool(config, caller, name)
        if tool.is_write:
            raise Invalid("not_a_read", f"{name} is a write: stage it instead of reading it.")
        refuse_if_withheld(tool)
        arguments = normalise(tool, raw)
        if problem := problem_with(tool, arguments):
            raise Invalid("filter_too_wide", problem)
    try:
        reply = source(config, caller, tool, arguments)
        fields = _declared(tool, arguments, _as_object(reply.value))
    except Refusal as refusal:
        _record(
            caller, tool, arguments, Result({}, None), refusal.code, {"message": refusal.message}
        )
        raise
    result = _for_the_agent(tool, arguments, fields)
    _record(caller, tool, arguments, reply, "ok", {"result": result})
    return result


def ask_connector(config: Config, caller: Caller, tool: Tool, arguments: Json) -> Result:
    name = calling.source_name(tool, arguments)
    try:
        return calling.reader(config, caller.customer, offered=tool).read(tool, arguments)
    except Refused as refusal:
        if refusal.code == "not_found":
            raise calling.no_such_target(tool, _target(tool, arguments)) from None
        raise Invalid(excerpt(refusal.code, 64), calling.provider_words(refusal)) from None
    except Unavailable as error:
        raise calling.unavailable(name, error) from None


def _as_object(value: Any) -> Json:
    """MCP's structured content is an object, and a cut result needs a place to say so."""
    if isinstance(value, dict):
        return value
    return {"items": value} if isinstance(value, list) else {"value": value}


def _declared(tool: Tool, arguments: Json, reply: Json) -> Json:
    try:
        return results.declared(reply, tool)
    except results.Misfit as misfit:
        raise calling.unavailable(calling.source_name(tool, arguments), misfit) from None


def _for_the_agent(tool: Tool, arguments: Json, fields: Json) -> Json:
    fields = tool.hook.shown(arguments, fields)
    result: Json = redact(fields, tool.sensitive)
    ids = {results.CURSOR, tool.target, *(RESULT_IDS if tool.name in BUILT_IN else ())}
    _keep_whole(ids - tool.sensitive, fields, result)
    if tool.name in BUILT_IN:
        for row, redacted in zip(fields.get("items", []), result.get("items", []), strict=True):
            _keep_whole(ids, row, redacted)
    return results.bounded(result, tool)


def _keep_whole(ids: set[str | None], original: Json, redacted: Json) -> None:
    """The agent has to pass these back, even if part of one looks like a phone number."""
    for name, value in original.items():
        if name in ids and isinstance(value, str) and len(value) <= MAX_ID_LENGTH:
            redacted[name] = storable_text(value)


def _target(tool: Tool, values: Json) -> str:
    target = tool.target_in(values) if tool.target else values.get(PAYMENT_FIELD)
    return target if isinstance(target, str) else ""


def _record(
    caller: Caller, tool: Tool, arguments: Json, reply: Result, outcome: str, answer: Json
) -> None:
    record(
        "call.read",
        actor=caller.actor,
        agent=caller.agent.name,
        tool=tool.name,
        # The provider's own name for it, which is the one that actions are kept under.
        target=_target(tool, _as_object(reply.value)) or _target(tool, arguments),
        customer=caller.customer or reply.owner or "",
        detail={"operation": "read", "outcome": outcome},
        personal={"arguments": worth_keeping(arguments), **answer},
    )
