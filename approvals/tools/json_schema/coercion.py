"""Undo the slips that clients make in transit, and fill in defaults.

A value that is valid as it stands is never changed, and anything doubtful is left for validation.
"""

import re
from contextlib import suppress
from typing import Any

from approvals.tools.json_schema.structure import UNIONS, item_schema, type_of, types_of
from approvals.tools.json_schema.unions import choices_of, meant_for, wrong_tags
from approvals.tools.json_schema.validation import (
    Schema,
    Validator,
    check_time,
    is_oversized,
    named_schemas,
)
from approvals.values import strict_json


def from_json_text(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            return strict_json.loads(value)
    return value


def coerce(validator: Validator, value: Any, schema: Any) -> Any:
    if not isinstance(schema, dict):
        return value
    check_time()
    value = _retyped(value, types_of(schema))
    if isinstance(value, str):
        tidy = tidied(value, schema)
        value = value if tidy == value or validator.fits(value, schema) else tidy
    elif is_oversized(value, schema):
        return value
    elif isinstance(value, dict):
        value = _coerce_fields(validator, value, schema)
    elif isinstance(value, list):
        value = [coerce(validator, item, item_schema(schema, n)) for n, item in enumerate(value)]
    for part in schema.get("allOf", ()):
        value = coerce(validator, value, part)
    for keyword in UNIONS:
        if keyword in schema:
            value = _coerce_union(validator, value, schema[keyword])
    return value


def tidied(text: str, schema: Schema) -> Any:
    """Text without the stray spaces or letter case that its schema has no room for."""
    bare = text.strip()
    if (choices := choices_of(schema)) and text not in choices:
        alike = [one for one in choices if one is not None and str(one).lower() == bare.lower()]
        return alike[0] if len(alike) == 1 else text
    if schema.get("pattern") == "^[A-Z]{3}$":
        return bare.upper()
    return bare if "pattern" in schema or "format" in schema else text


def scalar_in(text: str, types: set[str]) -> Any:
    """The number or boolean that the text spells, if it is of one of these types."""
    bare = text.strip()
    if "integer" in types and re.fullmatch(r"-?[0-9]{1,15}", bare):
        return int(bare)
    if "number" in types and re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,15}", bare):
        return float(bare)
    if "boolean" in types and bare.lower() in ("true", "false"):
        return bare.lower() == "true"
    return text


def _retyped(value: Any, types: set[str]) -> Any:
    if isinstance(value, str) and "string" not in types:
        value = scalar_in(value, types)
        if types & {"object", "array"}:
            value = from_json_text(value)
    # PHP has one empty value for both.
    if value == [] and "object" in types and "array" not in types:
        return {}
    if type_of(value) == "integer" and "integer" in types and "number" not in types:
        return int(value)
    return value


def _coerce_fields(validator: Validator, given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    declared, kept = schema.get("properties", {}), {}
    for name, value in given.items():
        fields = named_schemas(schema, name) or [schema.get("additionalProperties", True)]
        is_blank = value is None or (value == "" and name in declared)
        if (
            is_blank
            and name not in schema.get("required", ())
            and not all(validator.fits(value, field) for field in fields)
        ):
            continue
        for field in fields:
            value = coerce(validator, value, field)
        kept[name] = value
    if not validator.fills_defaults:
        return kept
    # `default: null` is how pydantic says optional. To send that null could clear the field.
    defaults = {
        name: field["default"]
        for name, field in declared.items()
        if name not in kept
        and isinstance(field, dict)
        and field.get("default") is not None
        and validator.fits(field["default"], field)
    }
    return defaults | kept


def _coerce_union(validator: Validator, value: Any, branches: list[Any]) -> Any:
    """The value as its branch has it. Where branches disagree, no guess is made."""
    possible = [branch for branch in branches if not wrong_tags(value, branch)]
    fitting = [branch for branch in possible if validator.fits(value, branch)]
    if fitting:
        readings = [coerce(validator, value, branch) for branch in fitting]
    elif len(meant := meant_for(value, possible)) == 1 and isinstance(value, dict | list):
        return coerce(validator, value, meant[0])
    else:
        tried = ((coerce(validator, value, branch), branch) for branch in possible)
        readings = [reading for reading, branch in tried if validator.fits(reading, branch)]
    return readings[0] if readings and all(one == readings[0] for one in readings) else value
