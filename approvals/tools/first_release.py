"""Recognise the retry of a request whose arguments the first release stored.

That release dropped every optional null, filled in null defaults, trimmed more text and checked
fewer formats. Today the same request may be stored differently or refused, but its retry must
still get the action that it staged.
"""

from collections.abc import Collection
from typing import Any

from approvals.tools.definition import Tool
from approvals.tools.json_schema.coercion import from_json_text, scalar_in, tidied
from approvals.tools.json_schema.structure import ALL_TYPES, parts


def stored_from(tool: Tool, raw: Any, stored: dict[str, Any], erased: Collection[str]) -> bool:
    """Whether the first release made `stored` of `raw`, apart from the `erased` arguments."""
    sent = from_json_text(raw)
    if not isinstance(sent, dict):
        return False
    sent, stored = ({k: v for k, v in each.items() if k not in erased} for each in (sent, stored))
    if tool.target and isinstance(sent.get(tool.target), str):
        sent[tool.target] = sent[tool.target].strip()
    if tool.money and tool.amount_is_argument and isinstance(sent.get(tool.money.currency), str):
        sent[tool.money.currency] = sent[tool.money.currency].strip().upper()
    return _became(sent, stored, tool.arguments)


def _became(sent: Any, stored: Any, schema: Any) -> bool:
    if sent == stored:
        return True
    if isinstance(stored, dict | list):
        sent = from_json_text(sent)
    if isinstance(sent, dict) and isinstance(stored, dict):
        return all(_field_became(name, sent, stored, schema) for name in {*sent, *stored})
    if isinstance(sent, list) and isinstance(stored, list):
        items = next((part["items"] for part in parts(schema) if "items" in part), True)
        return len(sent) == len(stored) and all(
            _became(one, other, items) for one, other in zip(sent, stored, strict=True)
        )
    return isinstance(sent, str) and stored in (
        scalar_in(sent, set(ALL_TYPES)),
        *(tidied(sent, part) for part in parts(schema)),
    )


def _field_became(name: str, sent: dict[str, Any], stored: dict[str, Any], schema: Any) -> bool:
    fields = (part.get("properties", {}).get(name) for part in parts(schema))
    field = next((one for one in fields if isinstance(one, dict)), {})
    if sent.get(name) is None:
        return stored.get(name) in (None, field.get("default"))
    return name in stored and _became(sent[name], stored[name], field)
