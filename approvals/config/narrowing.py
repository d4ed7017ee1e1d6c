"""A table's `fixed` and `require`, written into its schema so that one validator enforces all."""

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from approvals.tools.fixed import Fixed
from approvals.tools.json_schema.finishing import json_value
from approvals.tools.json_schema.structure import COMBINATORS, UNIONS, parts, types_of
from approvals.tools.json_schema.validation import Validator
from approvals.values.errors import BadKey

Schema = dict[str, Any]
Steps = tuple[str, ...]


def narrowed(
    schema: Schema, fixed: Mapping[str, Any], require: Sequence[str]
) -> tuple[Schema, tuple[Fixed, ...]]:
    """Raises BadKey."""
    narrowing = _Narrowing(schema)
    try:
        values = json.loads(json.dumps(fixed, default=json_value, allow_nan=False))
    except ValueError:
        raise BadKey("fixed", "JSON has no nan or inf: give an ordinary number") from None
    found = tuple(narrowing.fixed((), schema, values))
    for one in found:
        if sum(other.steps[: len(one.steps)] == one.steps for other in found) > 1:
            raise BadKey("fixed", f"{one.path} is fixed twice: keep one")
    for steps in [narrowing.find("require", (), schema, path)[0] for path in require]:
        schema = narrowing.demanding(schema, steps, None)
    for one in found:
        schema = narrowing.demanding(schema, one.steps, {"const": one.value})
    return schema, found


class _Narrowing:
    def __init__(self, root: Schema) -> None:
        self._root = root

    def fixed(self, above: Steps, schema: Any, values: Schema) -> Iterator[Fixed]:
        for path, value in values.items():
            steps, field = self.find("fixed", above, schema, path)
            # TOML reads `body.location_id = "L1"` as a table in a table. It fixes that one field.
            if isinstance(value, dict) and value and self._fields(field):
                yield from self.fixed(steps, field, value)
            elif Validator(self._root).is_valid(value, field):
                yield Fixed(steps, value)
            else:
                raise BadKey("fixed", f"the value of {'.'.join(steps)} breaks its schema: mend it")

    def find(self, key: str, above: Steps, schema: Any, path: str) -> tuple[Steps, Any]:
        """The names that lead to an argument, and its schema."""
        fields = self._fields(schema)
        names = [name for name in fields if f"{path}.".startswith(f"{name}.")]
        if names:
            name = max(names, key=len)
            field = fields[name]
        elif not fields and "object" in types_of(schema) and _takes_any_field(self._open(schema)):
            name, field = path.partition(".")[0], {}
        else:
            alike = get_close_matches(path.partition(".")[0], fields, n=1)
            fix = f"did you mean {'.'.join([*above, *alike])}?" if alike else "mend the path"
            if "array" in types_of(schema) and not fields:
                fix = "a path cannot lead through a list"
            raise BadKey(key, f"there is no argument {'.'.join([*above, path])}: {fix}")
        if name == path:
            return (*above, name), field
        return self.find(key, (*above, name), field, path.removeprefix(f"{name}."))

    def demanding(self, schema: Any, steps: Steps, instead: Schema | None) -> Any:
        """With each step required and never null, and the last held to `instead` if given."""
        if not steps:
            return _never_null(schema) if instead is None else _typed(instead)
        schema = _never_null(self._open(schema))
        name, declared = steps[0], bool(self._fields(schema).keys() & {steps[0]})
        changed = self._wherever_declared(schema, steps, instead)
        if not declared:
            field = self.demanding({}, steps[1:], instead)
            changed["properties"] = changed.get("properties", {}) | {name: field}
            changed.setdefault("additionalProperties", True)
        required = dict.fromkeys([*changed.get("required", ()), name])
        return changed | {"type": "object", "required": list(required)}

    def _wherever_declared(self, schema: Any, steps: Steps, instead: Schema | None) -> Any:
        if not isinstance(schema, dict):
            return schema
        changed = schema | {
            keyword: [self._wherever_declared(part, steps, instead) for part in schema[keyword]]
            for keyword in COMBINATORS
            if keyword in schema
        }
        if steps[0] in (fields := schema.get("properties", {})):
            field = self.demanding(fields[steps[0]], steps[1:], instead)
            changed["properties"] = fields | {steps[0]: field}
        return changed

    def _fields(self, schema: Any) -> Schema:
        found: dict[str, list[Any]] = {}
        for part in parts(self._open(schema)):
            for name, field in part.get("properties", {}).items():
                found.setdefault(name, []).append(self._open(field))
        return {name: one[0] if len(one) == 1 else {"anyOf": one} for name, one in found.items()}

    def _open(self, schema: Any) -> Any:
        """A place where the menu is cut, written out one level further."""
        if isinstance(schema, dict) and "$ref" in schema:
            return self._root["$defs"][schema["$ref"].rpartition("/")[2]]
        return schema


def _takes_any_field(schema: Any) -> bool:
    return all(part.get("additionalProperties") is not False for part in parts(schema))


def _typed(constant: Schema) -> Schema:
    (kind,) = types_of(constant)
    return {"type": kind, **constant}


def _never_null(written: Any) -> Schema:
    if not isinstance(written, dict):
        return {"not": {"type": "null"}} if written else {"not": {}}
    # With a default, leaving it out would do after all.
    schema = {key: held for key, held in written.items() if key != "default"}
    if isinstance(schema.get("type"), list):
        kinds = [kind for kind in schema["type"] if kind != "null"]
        schema["type"] = kinds[0] if len(kinds) == 1 else kinds
    for keyword in UNIONS:
        others = [one for one in schema.get(keyword, ()) if types_of(one) != {"null"}]
        if len(others) == 1 and isinstance(others[0], dict) and "properties" not in schema:
            del schema[keyword]
            return _never_null(others[0] | schema)
        if others:
            schema[keyword] = others
    if "null" in types_of(schema):
        schema["allOf"] = [*schema.get("allOf", ()), {"not": {"type": "null"}}]
    return schema
