"""Format 1 stored only a configuration's text. This finishes it as that release did, unchecked."""

import json
import tomllib
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pydantic import HttpUrl

from approvals.tools.json_schema import finishing
from approvals.tools.json_schema.finishing import as_arguments
from approvals.tools.json_schema.references import Unusable
from approvals.values.durations import parse_duration
from approvals.values.money import Money

_WORDS = {"kind", "effect", "customer", "role", "per"}
_LISTS_OF_WORDS = {"tools", "agents", "confirm", "events"}
_AMOUNTS = {"over", "max", "per_action", "per_day"}
_DURATIONS = {
    *("timeout", "idempotency_window", "expires_after", "escalate_after"),
    *("hold", "window", "give_up_after", "digest_every"),
}


def finished(text: str) -> dict[str, Any]:
    file = tomllib.loads(text, parse_float=Decimal)
    value: dict[str, Any] = {
        section: {name: _table(table) for name, table in file.get(section, {}).items()}
        for section in ("connectors", "tools", "approver_limits", "webhooks", "notifications")
    }
    value["approver_limits"] = {_word(k): table for k, table in value["approver_limits"].items()}
    for name, tool in value["tools"].items():
        routes = tool.pop("connector")
        tool |= {"name": name, "routes": {"": routes} if isinstance(routes, str) else routes}
        if "effect" in tool:
            tool.setdefault("description", "")
            _never_null(tool)
            tool["arguments"] = _schema(tool["arguments"], as_arguments)
            if "result" in tool:
                tool["result"] = _schema(tool["result"], dict)
    lists = {section: [*map(_table, file.get(section, []))] for section in ("rules", "budgets")}
    return value | lists | {"limits": file.get("limits", {})}


def _never_null(tool: dict[str, Any]) -> None:
    """That release ignored `nullable`, so a target or an amount may carry it in vain."""
    money = {"amount": "amount", "currency": "currency"} | tool["money"] if "money" in tool else {}
    for name in (tool.get("target"), *money.values()):
        if isinstance(field := tool["arguments"].get("properties", {}).get(name), dict):
            field.pop("nullable", None)


def _schema(written: dict[str, Any], shape: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    """In today's form, or as it was written if today's release could not take it."""
    try:
        return shape(finishing.finished(written))
    except Unusable:
        return shape(written)


def _table(table: dict[str, Any]) -> dict[str, Any]:
    return {key: _value(key, value) for key, value in table.items()}


def _value(key: str, value: Any) -> Any:
    if key in ("arguments", "result"):
        return json.loads(json.dumps(value, default=_in_json))
    if key in _DURATIONS:
        return parse_duration(value).total_seconds()
    if key in _AMOUNTS:
        amounts = {code.strip().upper(): _in_digits(amount) for code, amount in value.items()}
        return {code: Money.parse(amount, code).amount for code, amount in amounts.items()}
    if key in (*_LISTS_OF_WORDS, "queues", "sensitive"):
        items = [item.strip() for item in (value if isinstance(value, list) else [value])]
        prefix = "action." if key == "events" else ""
        return [i.lower().removeprefix(prefix) for i in items] if key in _LISTS_OF_WORDS else items
    if isinstance(value, dict):
        return {name.strip(): item.strip() for name, item in value.items()}
    if key == "url":
        return str(HttpUrl(value.strip()))
    if key == "base_url":
        return value.strip().rstrip("/")
    return _word(value) if key in _WORDS else value.strip() if isinstance(value, str) else value


def _word(text: str) -> str:
    return text.strip().lower()


def _in_digits(amount: Any) -> str:
    return format(amount, "f") if isinstance(amount, Decimal) else str(amount)


def _in_json(value: Any) -> float | str:
    return value.isoformat() if hasattr(value, "isoformat") else float(value)
