"""What an upstream's reply to a write means, by the tool's own expressions."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from approvals.config.expressions import NotEvaluable, holds, value_of
from approvals.connectors.protocol import Call, Connector, Outcome, Reply, Uncertain
from approvals.tools.definition import Tool


def execute(connector: Connector, tool: Tool, call: Call, variables: dict[str, Any]) -> Outcome:
    """`Connector.execute`, with the last word given to `failed_when` and `submitted_when`."""
    try:
        outcome = connector.execute(call)
    except Uncertain as doubt:
        if doubt.reply is None:
            raise
        variables = variables | {"reply": vars(doubt.reply)}
        with suppress(NotEvaluable):
            if tool.failed_when and holds(tool.failed_when, variables):
                return Outcome("failed", message=doubt.reply.text or str(doubt))
        raise Uncertain(_with_words(str(doubt), doubt.reply), doubt.reply) from doubt
    if outcome.reply is None or outcome.status == "failed":
        return outcome
    return _judged(outcome, outcome.reply, tool, variables | {"reply": vars(outcome.reply)})


def _judged(outcome: Outcome, reply: Reply, tool: Tool, variables: dict[str, Any]) -> Outcome:
    def says(key: str, source: str) -> bool:
        try:
            return bool(source) and holds(source, variables)
        except NotEvaluable as error:
            doubt = f"The reply is unclear, since {key} could not be evaluated: {error}."
            raise Uncertain(_with_words(doubt, reply), reply) from None

    outcome = replace(outcome, reference=_reference(tool, variables) or outcome.reference)
    if says("failed_when", tool.failed_when):
        return replace(outcome, status="failed", message=outcome.message or reply.text, undo=None)
    if reply.error:
        raise Uncertain(_with_words("The provider answered with an error.", reply), reply)
    if says("submitted_when", tool.submitted_when):
        return replace(outcome, status="submitted")
    return outcome


def _reference(tool: Tool, variables: dict[str, Any]) -> str:
    with suppress(NotEvaluable):
        if tool.reference and type(found := value_of(tool.reference, variables)) in (str, int):
            return str(found)
    return ""


def _with_words(doubt: str, reply: Reply) -> str:
    words = reply.text.strip()
    return doubt if words[:100] in doubt else f"{doubt} It said: {words}"
