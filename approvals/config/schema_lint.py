"""Where a tool's schemas bind less than their author may think."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator

from approvals.tools.definition import Tool
from approvals.tools.json_schema import patterns
from approvals.tools.json_schema.references import NOTES
from approvals.tools.json_schema.string_formats import example_of
from approvals.tools.json_schema.structure import UNIONS, types_of, walk
from approvals.tools.json_schema.trimming import rest_of
from approvals.values.paths import overlap

_BOUNDS = {
    "string": {"maxLength", "enum", "const", "pattern", "format"},
    "array": {"maxItems"},
    "object": {"properties", "maxProperties"},
}
_UNDERSTOOD = {
    *Draft202012Validator.VALIDATORS,
    *NOTES,
    *("then", "else", "minContains", "maxContains", "id", "example"),
}


def schema_doubts(tool: Tool) -> Iterator[str]:
    """Each starts with its path below the tool's table."""
    yield from dict.fromkeys(
        [
            *_loose(tool.arguments, "arguments"),
            *_unenforced(tool.arguments, "arguments"),
            *_unenforced(tool.result, "result"),
            *_unenforced_formats(tool),
            *_unused_defaults(tool),
            *_unprotected(tool),
        ]
    )


def _loose(schema: Any, at: str) -> Iterator[str]:
    if not types_of(schema):
        return
    if types_of(schema) == types_of(True):
        yield f"{at}: loose schema, with no type. Add one."
        return
    for form in _forms(schema):
        for kind in sorted(types_of({"type": form.get("type", [])}) & set(_BOUNDS)):
            if not _BOUNDS[kind] & set(form):
                yield f"{at}: loose schema. Bound it with {' or '.join(sorted(_BOUNDS[kind]))}."
            rest = form.get("additionalProperties", form.get("unevaluatedProperties"))
            if kind == "object" and rest is not False and not rest_of(form):
                fix = "Set additionalProperties = false."
                yield f"{at}: loose schema, which takes any field. {fix}"
        for name, field in form.get("properties", {}).items():
            yield from _loose(field, f"{at}.{name}")
        for item in (*form.get("prefixItems", ()), form.get("items", False)):
            yield from _loose(item, f"{at}.items")
        yield from _loose(rest_of(form) or False, f"{at}.additionalProperties")


def _forms(schema: Any) -> list[dict[str, Any]]:
    """Each way to fill a schema, with the keywords that bear on it side by side."""
    if not isinstance(schema, dict):
        return []
    own = {key: held for key, held in schema.items() if key not in ("allOf", *UNIONS)}
    for part in schema.get("allOf", ()):
        own = next(iter(_forms(part)), {}) | own
    branches = [form for key in UNIONS for one in schema.get(key, ()) for form in _forms(one)]
    return [form | own for form in branches] or [own]


def _unenforced(schema: Any, root: str) -> Iterator[str]:
    for at, one in walk(schema, root):
        for pattern in patterns.used_by(one):
            if not patterns.is_linear(pattern):
                yield (
                    f"{at}: the pattern {pattern} cannot run in linear time, so a value that takes "
                    f"over {patterns.MAX_MATCH_SECONDS} seconds is refused. Write it with no "
                    "look-around, back-reference or count above 1000."
                )
        for keyword in sorted(set(one) - _UNDERSTOOD):
            if not keyword.startswith("x-"):
                yield f"{at}: {keyword} is not enforced. Check its spelling, or use a pattern."


def _unenforced_formats(tool: Tool) -> Iterator[str]:
    for at, one in walk(tool.arguments, "arguments"):
        if "format" in one and not example_of(one["format"]) and "pattern" not in one:
            yield f"{at}: the format {one['format']} is not enforced. Add a pattern or bounds."
    for at, one in walk(tool.result, "result"):
        if "format" in one:
            yield f"{at}: the format {one['format']} is not enforced in a result."


def _unused_defaults(tool: Tool) -> Iterator[str]:
    for at, one in walk(tool.arguments, "arguments"):
        if one.get("default") is not None and not tool.validator.is_valid(one["default"], one):
            yield f"{at}: its default breaks its own schema, so it is never filled in. Mend it."


def _unprotected(tool: Tool) -> Iterator[str]:
    for name, field in tool.arguments["properties"].items():
        for at, one in walk(field, name):
            for personal in sorted(tool.sensitive & one.get("properties", {}).keys()):
                path = f"{at.replace('.items', '')}.{personal}"
                if not any(overlap(path, hidden) for hidden in tool.sensitive):
                    yield (
                        f"arguments.{name}: only a whole argument can be sensitive by its bare "
                        f"name, so its {personal} is kept in the audit log for good. "
                        f"Add {path} to sensitive."
                    )
