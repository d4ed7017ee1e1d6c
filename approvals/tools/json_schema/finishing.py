"""From a schema as its author wrote it to the plain JSON that a tool keeps."""

import json
from functools import lru_cache
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, FormatChecker, SchemaError

from approvals.tools.json_schema import patterns
from approvals.tools.json_schema.references import Unusable, inlined
from approvals.tools.json_schema.structure import COMBINATORS, UNIONS, types_of, walk


class Finished(dict[str, Any]):
    """Arguments that have been checked and written out already."""


def parsed(written: Any) -> Any:
    """TOML has no null, so a schema may also be given as a string of JSON."""
    if not isinstance(written, str):
        return written
    try:
        return json.loads(written, parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        raise Unusable(f"not valid JSON: {error}") from None


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")


def finished(written: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object, in draft 2020-12 and with no reference. Raises Unusable."""
    if isinstance(written, Finished):
        return written
    return _finished(json.dumps(written, default=json_value))


def json_value(value: Any) -> float | str:
    """TOML's decimals and dates as JSON has them."""
    return value.isoformat() if hasattr(value, "isoformat") else float(value)


# Checking a schema is slow, and most are the same in every version of a configuration.
@lru_cache(maxsize=4096)
def _finished(text: str) -> dict[str, Any]:
    try:
        schema: dict[str, Any] = inlined(json.loads(text))
        check(schema)
    except RecursionError:
        raise Unusable("it is nested too deeply: flatten it") from None
    except Unusable:
        raise
    except (TypeError, ValueError):
        raise Unusable("not a JSON Schema: a keyword holds the wrong kind of value") from None
    if "object" not in types_of(schema):
        raise Unusable('it must have type = "object"')
    return schema | {"type": "object"}


def check(schema: Any) -> None:
    """Raises Unusable unless it is a JSON Schema whose patterns can be run."""
    try:
        # With no formats, since `regex` would hold patterns to Python's syntax.
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(()))
    except SchemaError as error:
        raise Unusable(f"not a JSON Schema at {error.json_path}: {error.message}") from None
    for at, one in walk(schema, "$"):
        for pattern in patterns.used_by(one):
            if problem := patterns.problem_with(pattern):
                raise Unusable(f"{pattern} at {at} is not a regular expression: {problem}")


def as_arguments(schema: dict[str, Any]) -> dict[str, Any]:
    """A finished schema with all its arguments under `properties`, where everyone looks."""
    fields = {name: _as_object(field) for name, field in _fields(schema).items()}
    required = {"required": names} if (names := _required(schema)) else {}
    # Closed unless it says otherwise, so that a model cannot slip in an argument.
    closed = {} if schema.get("unevaluatedProperties", False) else {"additionalProperties": False}
    return closed | schema | {"properties": fields} | required


def _fields(schema: Any) -> dict[str, Any]:
    """A schema's own properties, and those of its branches in every form that they may take."""
    if not isinstance(schema, dict):
        return {}
    forms: dict[str, list[Any]] = {}
    for branch in (one for keyword in COMBINATORS for one in schema.get(keyword, ())):
        for name, field in _fields(branch).items():
            # A default holds only in its own branch.
            form = {key: held for key, held in _as_object(field).items() if key != "default"}
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    own = schema.get("properties", {})
    return {**own, **{name: _any_of(found) for name, found in forms.items() if name not in own}}


def _any_of(forms: list[dict[str, Any]]) -> dict[str, Any]:
    if len(forms) == 1:
        return forms[0]
    kind = forms[0].get("type")
    shared = {"type": kind} if kind and all(form.get("type") == kind for form in forms) else {}
    return shared | {"anyOf": forms}


def _required(schema: Any) -> list[str]:
    if not isinstance(schema, dict):
        return []
    names = list(schema.get("required", ()))
    for part in schema.get("allOf", ()):
        names += _required(part)
    for keyword in UNIONS:
        if keyword in schema:
            first, *others = map(_required, schema[keyword])
            names += [name for name in first if all(name in other for other in others)]
    return list(dict.fromkeys(names))


def _as_object(schema: Any) -> dict[str, Any]:
    """MCP wants each argument's schema to be an object, never true or false."""
    if isinstance(schema, dict):
        return schema
    return {} if schema else {"not": {}}
