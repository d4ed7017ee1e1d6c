"""JSON Schemas written out in place, since many clients mangle `$ref` and unions."""

from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


def request_schema(model: type[BaseModel]) -> Schema:
    """An optional field is shown with its plain type, though null is accepted too."""
    schema = model.model_json_schema()
    return _inline(schema, schema.pop("$defs", {}), keep_null=False)


def reply_schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(mode="serialization")
    return _inline(schema, schema.pop("$defs", {}), keep_null=True)


def _inline(schema: Schema, definitions: dict[str, Schema], keep_null: bool) -> Schema:
    flat = {key: value for key, value in schema.items() if key != "title" and value is not None}
    if reference := flat.pop("$ref", None):
        return _inline(definitions[reference.rpartition("/")[2]] | flat, definitions, keep_null)
    for key in ("items", "additionalProperties"):
        if isinstance(flat.get(key), dict):
            flat[key] = _inline(flat[key], definitions, keep_null)
    if "properties" in flat:
        flat["properties"] = {
            name: _inline(field, definitions, keep_null)
            for name, field in flat["properties"].items()
        }
    if choices := flat.pop("anyOf", None):
        inlined = [_inline(choice, definitions, keep_null) for choice in choices]
        return _merge([one for one in inlined if keep_null or one["type"] != "null"]) | flat
    return flat


def _merge(choices: list[Schema]) -> Schema:
    """Enough for our own unions, whose choices all differ in type."""
    types = [choice["type"] for choice in choices]
    merged = {key: value for choice in choices for key, value in choice.items()}
    return merged | {"type": types if len(types) > 1 else types[0]}
