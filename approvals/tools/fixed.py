"""Arguments that the configuration sets. Agents do not see them; reviewers and the upstream do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from approvals.tools.json_schema.structure import COMBINATORS

Json = dict[str, Any]


@dataclass(frozen=True)
class Fixed:
    steps: tuple[str, ...]
    value: Any

    @property
    def path(self) -> str:
        return ".".join(self.steps)


def with_fixed(arguments: Json, fixed: Sequence[Fixed]) -> Json:
    """What the agent gave in such a place stays, to be refused unless it is the fixed value."""
    for one in fixed:
        arguments = _filled(arguments, one.steps, one.value)
    return arguments


def _filled(given: Any, steps: tuple[str, ...], value: Any) -> Any:
    is_blank = given in (None, "")
    if not steps:
        return value if is_blank else given
    if not is_blank and not isinstance(given, dict):
        return given
    fields = given or {}
    return fields | {steps[0]: _filled(fields.get(steps[0]), steps[1:], value)}


def without_fixed(schema: Json, fixed: Sequence[Fixed]) -> Json:
    for one in fixed:
        schema = _hidden(schema, one.steps)
    return schema


def _hidden(schema: Any, steps: tuple[str, ...]) -> Any:
    if not isinstance(schema, dict):
        return schema
    name, rest = steps[0], steps[1:]
    schema = schema | {
        keyword: [_hidden(part, steps) for part in schema[keyword]]
        for keyword in COMBINATORS
        if keyword in schema
    }
    fields = dict(schema.get("properties", {}))
    if name in fields:
        field = _hidden(fields[name], rest) if rest else None
        if field is None or _is_all_fixed(field):
            del fields[name]
        else:
            fields[name] = field
        schema["properties"] = fields
    if "required" in schema and not (rest and _asks_for_something(fields.get(name))):
        schema["required"] = [other for other in schema["required"] if other != name]
    return schema


def _is_all_fixed(schema: Json) -> bool:
    """Whether an object has no field left that an agent could fill in."""
    is_free_form = schema.get("additionalProperties", False) is not False
    return not (is_free_form or schema.get("properties") or schema.keys() & set(COMBINATORS))


def _asks_for_something(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    combined = (part for keyword in COMBINATORS for part in schema.get(keyword, ()))
    return bool(schema.get("required")) or any(map(_asks_for_something, combined))
