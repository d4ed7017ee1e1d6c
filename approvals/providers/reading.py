"""Run a read tool: find its connector, tell a refusal from a result, and keep to one customer."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from approvals.config.expressions import NotEvaluable, facts_used, holds, value_of
from approvals.config.resolved import Config
from approvals.connectors.deadline import within
from approvals.connectors.protocol import Call, Refused, Reply, Unavailable
from approvals.providers.gathering import Gathering, variables_for, with_sources
from approvals.tools.arguments import normalise
from approvals.tools.definition import Tool
from approvals.tools.facts import MAX_FACTS_TIME
from approvals.values.errors import Busy, Refusal

# Asks the connector that serves this call.
Fetch = Callable[[Config, Tool, Call], Any]


@dataclass(frozen=True)
class Result:
    # Any JSON value.
    value: Any
    # Whose it is, if that is known.
    owner: str | None


def no_such_record() -> Refused:
    """One answer for what does not exist and for what is another customer's."""
    return Refused("not_found", "No such record.")


def about_result(value: Any) -> dict[str, Any]:
    """The variables that an expression sees a read's result by."""
    is_text = isinstance(value, dict) and value.keys() == {"text"}
    reply = Reply(str(value["text"])) if is_text else Reply(json.dumps(value), value)
    return {"result": value, "reply": vars(reply)}


def owner_by(source: str, variables: dict[str, Any]) -> str | None:
    """Raises `NotEvaluable`. Null and the empty text mean nobody."""
    owner = value_of(source, variables)
    if isinstance(owner, float) and owner.is_integer():
        owner = int(owner)
    if owner is not None and type(owner) not in (str, int):
        raise NotEvaluable("it gave neither a text nor a whole number")
    return None if owner in (None, "") else str(owner)


@dataclass(frozen=True)
class Reader:
    config: Config
    fetch: Fetch
    # The customer of the token that it reads for.
    scope: str | None = None

    def read(self, tool: Tool, arguments: dict[str, Any]) -> Result:
        """Raises `Refused` or `Unavailable`."""
        try:
            value = self._value(tool, arguments, self.scope)
        except Refused as refusal:
            # An upstream's own words for "no such record" would tell it from another customer's.
            raise (no_such_record() if self.scope and tool.owner else refusal) from None
        owner = self._owner(tool, arguments, value)
        may_be_nobodys = (tool.target is None and not tool.owner) or tool.customer == "required"
        # The connector was told the customer. This does not rely on it having listened.
        if self.scope not in (None, owner) and not (owner is None and may_be_nobodys):
            raise no_such_record()
        return Result(value, owner if isinstance(owner, str) else None)

    def for_fact(self, name: str, raw: dict[str, Any], customer: str) -> Any:
        """Whatever the agent's grants. A read that knows its customers still keeps to a token's."""
        tool = self.config.tools[name]
        try:
            arguments = normalise(tool, raw)
            if self.scope and tool.customer != "none":
                return self.read(tool, arguments).value
            if tool.customer == "required" and not customer:
                raise Refused("no_customer", f"{name} needs a customer, and none is known.")
            return self._value(tool, arguments, customer if tool.customer == "required" else None)
        except Busy as busy:
            raise Unavailable(busy.message) from None
        except Refusal as refusal:
            raise Refused(refusal.code, f"{name} could not be asked: {refusal.message}") from None

    def _value(self, tool: Tool, arguments: dict[str, Any], customer: str | None) -> Any:
        call = Call(tool.name, arguments, customer, operation=tool.operation)
        variables = variables_for(tool, arguments, {}, customer)
        try:
            value = self.fetch(self.config, tool, call)
        except Refused as refusal:
            about = {"reply": vars(Reply(refusal.message, error=True)), "result": None}
            with suppress(Unavailable):
                if _says(tool, "not_found_when", variables | about):
                    raise Refused("not_found", refusal.message) from None
            raise
        if tool.not_found_when or tool.failed_when:
            variables |= about_result(value)
            for key, code in (("not_found_when", "not_found"), ("failed_when", "upstream_error")):
                if _says(tool, key, variables):
                    raise Refused(code, variables["reply"]["text"])
        return value

    def _owner(self, tool: Tool, arguments: dict[str, Any], value: Any) -> Any:
        if not tool.owner:
            return (value.get("customer") or None) if isinstance(value, dict) else None
        # Unconfined, since a read's facts may come from that very read.
        gathering = Gathering(tool, arguments, self.scope or "", replace(self, scope=None).for_fact)
        with within(MAX_FACTS_TIME):
            gathering.gather(with_sources(tool, facts_used(tool.owner)))
        try:
            return owner_by(tool.owner, gathering.variables | about_result(value))
        except NotEvaluable:
            if self.scope:
                raise no_such_record() from None
            return None


def _says(tool: Tool, key: str, variables: dict[str, Any]) -> bool:
    source: str = getattr(tool, key)
    try:
        return bool(source) and holds(source, variables)
    except NotEvaluable as error:
        raise Unavailable(f"its {key} could not be evaluated: {error}") from None
