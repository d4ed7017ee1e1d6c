"""Keep only what a schema declares of a value."""

from collections.abc import Callable
from typing import Any

from approvals.tools.json_schema.structure import UNIONS, item_schema, parts, types_of
from approvals.tools.json_schema.unions import meant_for
from approvals.tools.json_schema.validation import Schema, Validator, check_time, named_schemas


def trimmed(validator: Validator, value: Any, schemas: list[Any]) -> Any:
    """Without the fields that none of `schemas` declares, or the blanks that they refuse."""
    if not isinstance(value, dict | list):
        return value
    check_time()
    if not value:
        types = types_of({"allOf": schemas})
        # PHP has one empty value for both.
        return {} if "object" in types and "array" not in types else value
    applied: list[Schema] = []
    for schema in schemas:
        applied = _with(validator, value, applied, schema)
    return _trim(validator, value, applied)


def rest_of(schema: Schema) -> Any:
    """The schema of the fields that have no name here, if it says anything about them."""
    rest = schema.get("additionalProperties", schema.get("unevaluatedProperties"))
    return rest if isinstance(rest, dict) and rest else None


def lists_fields(schema: Schema) -> bool:
    """An object whose schema lists none is free-form, and is kept whole."""
    closed = False in (schema.get("additionalProperties"), schema.get("unevaluatedProperties"))
    return closed or "properties" in schema or "patternProperties" in schema


def _with(validator: Validator, value: Any, applied: list[Schema], schema: Any) -> list[Schema]:
    """`applied`, and the parts of `schema` that describe this value."""
    if not isinstance(schema, dict):
        return applied
    applied = [*applied, schema]
    inner = list(schema.get("allOf", ()))
    if "if" in schema:
        inner.append(schema.get("then" if validator.fits(value, schema["if"]) else "else"))
    if isinstance(value, dict):
        inner += [one for name, one in schema.get("dependentSchemas", {}).items() if name in value]
    for part in inner:
        applied = _with(validator, value, applied, part)
    for keyword in UNIONS:
        if keyword in schema:
            applied = _with_best_branch(validator, value, applied, schema[keyword])
    return applied


def _with_best_branch(
    validator: Validator, value: Any, applied: list[Schema], branches: list[Any]
) -> list[Schema]:
    """Undeclared fields may be all that keeps a value from its branch, so each is tried trimmed."""
    meant = meant_for(value, branches)
    options = [(branch, _with(validator, value, applied, branch)) for branch in meant]
    if len(options) == 1:
        return options[0][1]
    tried = [(_trim(validator, value, option), branch, option) for branch, option in options]
    fitting = [(kept, option) for kept, branch, option in tried if validator.fits(kept, branch)]
    if not fitting:
        return [*applied, *(part for branch in branches for part in parts(branch))]
    return max(fitting, key=lambda found: _size(found[0]))[1]


def _size(value: Any) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return 1


def _trim(validator: Validator, value: Any, applied: list[Schema]) -> Any:
    if isinstance(value, list):
        return _trim_items(validator, value, applied)
    is_free_form = not _anywhere(lists_fields, applied)
    order = [name for part in applied for name in part.get("properties", ()) if name in value]
    required = {name for part in applied for name in part.get("required", ())}
    kept = {}
    for name in dict.fromkeys([*order, *value]):
        fields = [field for part in applied for field in named_schemas(part, name)]
        fields = fields or [rest for part in applied if (rest := rest_of(part))]
        item = value[name]
        if not (fields or is_free_form) or not types_of({"allOf": fields}):
            continue
        is_blank = item in (None, "") and name not in required
        if not is_blank or all(validator.fits(item, field) for field in fields):
            kept[name] = trimmed(validator, item, fields)
    return kept


def _trim_items(validator: Validator, items: list[Any], applied: list[Schema]) -> list[Any]:
    is_tuple = _anywhere(lambda part: "prefixItems" in part, applied)
    kept = []
    for position, item in enumerate(items):
        schemas = [one for part in applied if (one := item_schema(part, position)) is not None]
        schemas = schemas or [p["unevaluatedItems"] for p in applied if "unevaluatedItems" in p]
        if is_tuple and (not schemas or False in schemas):
            break
        kept.append(trimmed(validator, item, schemas))
    return kept


def _anywhere(holds: Callable[[Schema], bool], applied: list[Schema]) -> bool:
    """A `then` that does not apply still shows that the author meant to list what is allowed."""
    without_unions = [{k: v for k, v in part.items() if k not in UNIONS} for part in applied]
    return any(holds(part) for schema in without_unions for part in parts(schema))
