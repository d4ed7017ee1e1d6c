"""One flat schema that every trimmed, redacted and shortened value of a schema still fits."""

from collections.abc import Collection
from typing import Any

from approvals.tools.json_schema.structure import ALL_TYPES, UNIONS, parts, type_names, types_of
from approvals.tools.json_schema.trimming import lists_fields, rest_of

Schema = dict[str, Any]

_REDACTED = {"type": "string", "description": "Always redacted."}


def outline(forms: list[Any], sensitive: Collection[str], *, numbers_as_text: bool) -> Schema:
    """Types, descriptions and field names, for a value that has any one of `forms`."""

    def inner(found: list[Any]) -> Schema:
        return outline(found, sensitive, numbers_as_text=numbers_as_text)

    every = [part for form in forms for part in parts(form)]
    types = types_of({"anyOf": forms})
    names = type_names(types)
    if numbers_as_text and "integer" in types and "string" not in types:
        names.append("string")
    shape: Schema = {}
    if names and types != set(ALL_TYPES):
        shape["type"] = names if len(names) > 1 else names[0]
    if notes := [part["description"] for part in every if "description" in part]:
        shape["description"] = notes[0]

    items = [one for part in every for one in (*part.get("prefixItems", ()), part.get("items"))]
    if any(items) and not any(_may_be_free(form, "array") for form in forms):
        unevaluated = [part.get("unevaluatedItems") for part in every]
        shape["items"] = inner([one for one in (*items, *unevaluated) if one is not None])

    # Redaction may change a field's name, so patterns for names are not passed on.
    rest = [one for part in every for one in part.get("patternProperties", {}).values()]
    rest += [one for part in every if (one := rest_of(part))]
    free = [True] if any(_may_be_free(form, "object") for form in forms) else []
    fields: dict[str, list[Any]] = {}
    for part in every:
        for name, field in part.get("properties", {}).items():
            fields.setdefault(name, []).append(field)
    # With several forms, a field that one names may be just another entry in another's map.
    unnamed = [*rest, *free] if len(every) > 1 else []
    properties = {
        name: _REDACTED if name in sensitive else inner([*found, *unnamed])
        for name, found in fields.items()
    }
    if rest and not free:
        shape["additionalProperties"] = inner(rest)
        properties |= dict.fromkeys(sorted(sensitive), _REDACTED)
    return shape | {"properties": properties} if properties else shape


def _may_be_free(schema: Any, kind: str) -> bool:
    """Whether the value may be an object or an array of whose contents the schema says nothing."""
    if kind not in types_of(schema):
        return False
    if not isinstance(schema, dict):
        return True
    if kind == "object" and (lists_fields(schema) or rest_of(schema)):
        return False
    if kind == "array" and ("items" in schema or "prefixItems" in schema):
        return False
    return all(_may_be_free(part, kind) for part in schema.get("allOf", ())) and all(
        any(_may_be_free(branch, kind) for branch in schema[keyword])
        for keyword in UNIONS
        if keyword in schema
    )
