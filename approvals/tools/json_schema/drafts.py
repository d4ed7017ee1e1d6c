"""The spellings of earlier drafts and of OpenAPI 3.0, as draft 2020-12 has them."""

from typing import Any


def respelled(schema: dict[str, Any]) -> dict[str, Any]:
    """One level of a schema. No old spelling has another meaning today, so `$schema` is moot."""
    schema = dict(schema)
    rest = schema.pop("additionalItems", None)
    if isinstance(schema.get("items"), list):
        if first := schema.pop("items"):
            schema["prefixItems"] = first
        if rest is not None:
            schema["items"] = rest
    if isinstance(schema.get("dependencies"), dict):
        for name, needs in schema.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            schema[keyword] = {name: needs, **schema.get(keyword, {})}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        is_flag = isinstance(schema.get(exclusive), bool)
        if is_flag and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    return schema


def with_nullable_spelled_out(schema: dict[str, Any]) -> dict[str, Any]:
    rest = {keyword: held for keyword, held in schema.items() if keyword != "nullable"}
    if schema.get("nullable") is not True:
        return rest
    annotations = ["title", "description", "default"]
    notes = {key: rest.pop(key) for key in annotations if key in rest}
    return {"anyOf": [rest, {"type": "null"}], **notes}
