"""Where a schema keeps other schemas, and which types it allows."""

from collections.abc import Callable, Iterator
from typing import Any

UNIONS = ("anyOf", "oneOf")
COMBINATORS = ("allOf", *UNIONS)
ALL_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")

_TYPE_NAMES = {dict: "object", list: "array", str: "string", int: "integer", bool: "boolean"}
_HOLD_ONE = frozenset(
    {
        *("items", "contains", "unevaluatedItems", "contentSchema"),
        *("additionalProperties", "propertyNames", "unevaluatedProperties"),
        *("if", "then", "else", "not"),
    }
)
_HOLD_A_LIST = frozenset({*COMBINATORS, "prefixItems"})
_HOLD_A_MAP = frozenset({"properties", "patternProperties", "dependentSchemas"})


def with_subschemas(schema: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """A copy in which `change` has replaced each schema directly inside this one."""
    changed = dict(schema)
    for keyword, held in schema.items():
        if keyword in _HOLD_ONE:
            changed[keyword] = change(held)
        elif keyword in _HOLD_A_LIST and isinstance(held, list):
            changed[keyword] = [change(one) for one in held]
        elif keyword in _HOLD_A_MAP and isinstance(held, dict):
            changed[keyword] = {name: change(one) for name, one in held.items()}
    return changed


def walk(schema: Any, at: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The schema and every one inside it, each with its dotted path."""
    if not isinstance(schema, dict):
        return
    yield at, schema
    for keyword, held in schema.items():
        if keyword in _HOLD_ONE:
            yield from walk(held, f"{at}.{keyword}")
        elif keyword in _HOLD_A_LIST:
            for one in held:
                yield from walk(one, at)
        elif keyword in _HOLD_A_MAP:
            for name, one in held.items():
                yield from walk(one, f"{at}.{name}")


def conditionals(schema: dict[str, Any]) -> list[Any]:
    """The schemas that apply to this one's value only under a condition."""
    outcomes = [schema[key] for key in ("then", "else") if key in schema and "if" in schema]
    return [*outcomes, *schema.get("dependentSchemas", {}).values()]


def parts(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema, and every one that may describe the same value."""
    if isinstance(schema, dict):
        yield schema
        combined = [one for keyword in COMBINATORS for one in schema.get(keyword, ())]
        for one in (*combined, *conditionals(schema)):
            yield from parts(one)


def type_of(value: Any) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return _TYPE_NAMES.get(type(value), "null")


def types_of(schema: Any) -> set[str]:
    """The types that a valid value may have. Wherever `number` is, `integer` is too."""
    if not isinstance(schema, dict):
        return set(ALL_TYPES if schema else ())
    if schema.get("not") in ({}, True):
        return set()
    named = schema.get("type", ALL_TYPES)
    types = {named} if isinstance(named, str) else set(named)
    if "number" in types:
        types.add("integer")
    if "const" in schema:
        types &= {type_of(schema["const"])}
    if "enum" in schema and "type" not in schema:
        kinds = set(map(type, schema["enum"]))
        numbers = {"integer", "number"} if float in kinds else set()
        types &= numbers | {_TYPE_NAMES.get(kind, "null") for kind in kinds - {float}}
    for part in schema.get("allOf", ()):
        types &= types_of(part)
    for keyword in UNIONS:
        if keyword in schema:
            types &= set().union(*map(types_of, schema[keyword]))
    return types


def type_names(types: set[str]) -> list[str]:
    """As one would write them under `type`."""
    implied = {"integer"} if "number" in types else set()
    return [name for name in ALL_TYPES if name in types - implied]


def item_schema(schema: dict[str, Any], position: int) -> Any:
    """What the schema itself says of an array's item, or None if it says nothing."""
    first = schema.get("prefixItems", ())
    return first[position] if position < len(first) else schema.get("items")
