"""A configuration as it is stored: a finished value, resolved once when it was applied.

Reading it back checks nothing, so a release with stricter rules still opens every old version.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from approvals.config.resolved import Config
from approvals.connectors.registry import settings_model
from approvals.connectors.settings import ConnectorSettings
from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool


def to_stored(config: Config) -> str:
    """As text, since `jsonb` would reorder a schema's properties."""
    return json.dumps(config, default=_as_json)


def from_stored(value: dict[str, Any], number: int) -> Config:
    return replace(_rebuilt(Config, value), number=number)  # type: ignore[no-any-return]


def _as_json(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not is_dataclass(value):
        return to_jsonable_python(value)
    values = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Tool) and (built_in := BUILT_IN.get(value.name)):
        # Only what the file set, so that the rest of a built-in tool follows the release.
        return {k: v for k, v in values.items() if k == "name" or v != getattr(built_in, k)}
    return {name: item for name, item in values.items() if name != "hook"}


def _rebuilt(kind: Any, value: Any) -> Any:
    """The JSON `value` as the Python type `kind`."""
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is Annotated:
        return _rebuilt(parts[0], value)
    if origin in (Union, UnionType):
        return _rebuilt(next(part for part in parts if _could_be(part, value)), value)
    if origin in (dict, Mapping):
        return {key: _rebuilt(parts[1], item) for key, item in value.items()}
    if origin and isinstance(value, list):
        container = origin if origin in (tuple, set, frozenset) else list
        return container(_rebuilt(parts[0], item) for item in value)
    if kind is ConnectorSettings:
        kind = settings_model(value["kind"])
    if types := _field_types(kind):
        given = {name: _rebuilt(types[name], item) for name, item in value.items() if name in types}
        if kind is Tool and "effect" not in given:
            return replace(BUILT_IN[given["name"]], **given)
        return getattr(kind, "model_construct", kind)(**given)
    if kind is timedelta:
        return timedelta(seconds=value)
    is_wrapper = isinstance(kind, type) and issubclass(kind, Enum | Decimal | PurePath)
    return kind(value) if is_wrapper else value


def _could_be(kind: Any, value: Any) -> bool:
    """Which member of a union a value was: told by its JSON type, and a table by its keys."""
    while get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    if types := _field_types(kind):
        return isinstance(value, dict) and value.keys() <= types.keys()
    container = get_origin(kind) or kind
    if container in (dict, Mapping):
        return isinstance(value, dict)
    if container in (tuple, list, set, frozenset):
        return isinstance(value, list)
    return kind is not NoneType and (kind is Any or not isinstance(value, dict | list))


def _field_types(kind: Any) -> dict[str, Any]:
    """Empty unless it is a table: a pydantic model or a dataclass."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return _type_hints(kind) if hasattr(kind, "__dataclass_fields__") else {}


@cache
def _type_hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)
