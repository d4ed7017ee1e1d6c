"""What is allowed in a configuration but likely to mislead a model or an operator."""

import os
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any

from approvals.policy.config import Config
from approvals.tools.catalogue import BUILT_IN

_BOUNDS = {
    "string": {"maxLength", "enum", "const", "pattern", "format"},
    "array": {"maxItems"},
    "object": {"properties"},
}


def lint(config: Config) -> list[str]:
    return [*_own_tools(config), *_alike_names(config), *_connections(config)]


def _own_tools(config: Config) -> Iterator[str]:
    for name, tool in config.tools.items():
        if name in BUILT_IN:
            continue
        if not tool.description:
            yield f"tools.{name}: no description. Say what it does, and when not to use it."
        for looseness in _loose(tool.arguments, "arguments"):
            yield f"tools.{name}.{looseness}"
        if not tool.is_write and tool.result is None:
            yield f"tools.{name}: no result schema, so agents get every field. Declare result."


def _loose(schema: Any, at: str) -> Iterator[str]:
    if not isinstance(schema, dict) or not {"type", "enum", "const"} & set(schema):
        yield f"{at}: loose schema, with no type. Add one."
        return
    kind = schema.get("type")
    if isinstance(kind, str) and kind in _BOUNDS and not _BOUNDS[kind] & set(schema):
        yield f"{at}: loose schema. Bound it with {' or '.join(sorted(_BOUNDS[kind]))}."
    if kind == "object" and schema.get("additionalProperties") is not False:
        yield f"{at}: loose schema, which takes any field. Set additionalProperties = false."
    for name, field in schema.get("properties", {}).items():
        yield from _loose(field, f"{at}.{name}")
    if "items" in schema:
        yield from _loose(schema["items"], f"{at}.items")


def _alike_names(config: Config) -> Iterator[str]:
    for one, other in combinations(config.tools, 2):
        if one in BUILT_IN and other in BUILT_IN:
            continue
        likeness = SequenceMatcher(None, one, other)
        same_words = sorted(one.split("_")) == sorted(other.split("_"))
        opposites = one.removeprefix("un") == other.removeprefix("un")
        if same_words or (not opposites and likeness.quick_ratio() > 0.9 < likeness.ratio()):
            yield f"tools.{one}: nearly the same name as {other}. A model may mix them up."


def _connections(config: Config) -> Iterator[str]:
    used = {name for tool in config.tools.values() for name in tool.routes.values()}
    for name in config.connectors:
        if name not in used:
            yield f"connectors.{name}: no tool uses it."
    for section, tables in (
        ("connectors", config.connectors),
        ("webhooks", config.webhooks),
        ("notifications", config.notifications),
    ):
        for name, table in tables.items():
            for variable in table.secret_names:
                if not os.environ.get(variable):
                    yield f"{section}.{name}: {variable} is not set here. The servers need it."
