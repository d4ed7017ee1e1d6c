"""/mcp/strict: the tools of /mcp, described for models that must send every field.

OpenAI's strict mode has no optional fields, only ones that may be null, and knows few keywords.
Other clients mangle such unions, so /mcp keeps plain types. What is left out is still enforced.
"""

from typing import Any

from mcp import types

from agents_api.inlining import Schema
from agents_api.mcp import narrow
from approvals.policy.menu import Caller
from approvals.tools.json_schema.structure import type_names, types_of, with_subschemas

_KNOWN = frozenset(
    {
        *("type", "description", "enum", "const", "anyOf", "properties", "required", "items"),
        *("additionalProperties", "pattern", "format", "minItems", "maxItems", "multipleOf"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    }
)
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")


class FreeForm(Exception):
    """A value of no fixed shape, which a strict model cannot write."""


def tools(caller: Caller) -> list[types.Tool]:
    return [
        tool.model_copy(update={"input_schema": strict(tool.input_schema)})
        for tool in narrow.tools(caller)
    ]


def strict(schema: Schema) -> Schema:
    """As it was, if an argument that the tool needs is free-form."""
    try:
        return _strict(schema)
    except FreeForm:
        return schema


def _strict(schema: Any) -> Schema:
    if not isinstance(schema, dict) or schema.keys() & {"allOf", "prefixItems"}:
        raise FreeForm
    given = {"anyOf" if key == "oneOf" else key: held for key, held in schema.items()}
    known = {key: held for key, held in given.items() if _is_known(key, held)}
    if "anyOf" in known and not known.keys() & {"properties", "items"}:
        return with_subschemas({k: known[k] for k in known.keys() - {"type"}}, _strict)
    known.pop("anyOf", None)
    if not known.keys() & {"type", "enum", "const", "properties"}:
        raise FreeForm
    kinds = ["object"] if "properties" in known and "type" not in known else _kinds(known)
    known["type"] = kinds[0] if len(kinds) == 1 else kinds
    if "array" in kinds:
        known["items"] = _strict(known.get("items"))
    return known | _closed(known) if "object" in kinds else known


def _kinds(schema: Schema) -> list[str]:
    if not (kinds := type_names(types_of(schema))):
        raise FreeForm
    return kinds


def _is_known(keyword: str, held: Any) -> bool:
    if keyword == "format":
        return held in _FORMATS
    if keyword == "pattern":
        return not any(mark in held for mark in _LOOKAROUNDS)
    return keyword in _KNOWN


def _closed(schema: Schema) -> Schema:
    declared, needed = schema.get("properties", {}), schema.get("required", ())
    if set(needed) - set(declared) or (
        not declared and schema.get("additionalProperties", True) is not False
    ):
        raise FreeForm
    fields = {}
    for name, field in declared.items():
        try:
            fields[name] = _strict(field) if name in needed else _or_null(_strict(field))
        except FreeForm:
            # An optional one is left out, so that the rest of the tool can be strict.
            if name in needed:
                raise
    return {"properties": fields, "required": list(fields), "additionalProperties": False}


def _or_null(field: Schema) -> Schema:
    if "null" in types_of(field) and None in field.get("enum", [None]):
        return field
    said = {key: held for key, held in field.items() if key == "description"}
    rest = {key: held for key, held in field.items() if key != "description"}
    return said | {"anyOf": [*rest.get("anyOf", [rest]), {"type": "null"}]}
