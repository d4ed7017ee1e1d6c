"""Values as text in a path, a query or a form, in each of OpenAPI's styles."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from approvals.connectors.protocol import Refused

_DELIMITERS = {"form": ",", "spaceDelimited": "%20", "pipeDelimited": "|"}


def unsendable(why: str) -> Refused:
    return Refused("invalid_arguments", why)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        # The digits that the agent gave, and never an exponent.
        return format(Decimal(repr(value)), "f")
    return "" if value is None else as_json(value)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def in_path(name: str, value: Any, style: str, explode: bool) -> str:
    if style == "json":
        return _escaped(as_json(value))
    lead = {"label": ".", "matrix": ";"}.get(style, "")
    named = f"{_escaped(name)}=" if style == "matrix" else ""
    if not explode:
        return lead + named + ",".join(_items(value))
    if isinstance(value, dict):
        items = [f"{_escaped(key)}={_escaped(held)}" for key, held in value.items()]
    else:
        items = [named + item for item in _items(value)]
    return lead + (lead or ",").join(items)


def in_query(name: str, value: Any, style: str, explode: bool) -> Iterator[str]:
    """Its `name=value` pairs, escaped."""
    if style == "json":
        yield f"{_escaped(name)}={_escaped(as_json(value))}"
    elif style not in _DELIMITERS or not is_flat(value):
        yield from in_brackets(name, value)
    elif not explode:
        yield f"{_escaped(name)}={_DELIMITERS[style].join(_items(value))}"
    elif isinstance(value, dict):
        yield from (f"{_escaped(key)}={_escaped(held)}" for key, held in value.items())
    else:
        yield from (f"{_escaped(name)}={item}" for item in _items(value))


def in_brackets(name: str, value: Any) -> Iterator[str]:
    """As Stripe, Rails and PHP read it: `items[0][price]=5`. What is empty is sent as `name=`."""
    if not isinstance(value, dict | list) or not value:
        yield f"{_escaped(name)}={_escaped(None if value in ([], {}) else value)}"
        return
    for key, held in value.items() if isinstance(value, dict) else enumerate(value):
        yield from in_brackets(f"{name}[{field_name(str(key))}]", held)


def field_name(key: str) -> str:
    """A bracket in a key would make it some other field than the one that was approved."""
    if not key or "[" in key or "]" in key:
        raise unsendable(f"The field name {key[:80]!r} is empty or holds a square bracket.")
    return key


def is_flat(value: Any) -> bool:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return not any(isinstance(held, dict | list) for held in inside)


def _items(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    return [_escaped(item) for item in (value if isinstance(value, list) else [value])]


def _escaped(value: Any) -> str:
    return quote(as_text(value), safe="")
