"""What a spec says of a request's body: how it is encoded, and what an agent may put in it."""

import itertools
from collections.abc import Iterator
from typing import Any

from approvals.connectors.openapi.binding import Body
from approvals.connectors.openapi.schemas import BRANCHES, Schema, Schemas
from approvals.connectors.openapi.spec import BadSpec, Spec, mapping, sequence

MAX_BRANCH_SCHEMAS = 1000

_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
_SHAPE = frozenset(
    {*BRANCHES, "additionalProperties", "unevaluatedProperties", "patternProperties"}
)


def described(spec: Spec, content: dict[str, Any]) -> tuple[Body, Schema]:
    """The best of the media types on offer, and its schema as the spec has it."""
    media_type = min(content, key=_preference)
    if not (media_type.isascii() and media_type.isprintable()):
        raise BadSpec(f"{media_type[:80]!r} is not a media type")
    media = mapping(content[media_type], media_type)
    schema = _opened(spec, media.get("schema"), (), itertools.count())
    encodings = {
        name: mapping(held, "an encoding")
        for name, held in mapping(media.get("encoding"), "encoding").items()
    }
    if _is_json(media_type):
        exact = "application/json" if "*" in media_type else media_type
        return Body(media_type=exact, encoding="json"), schema
    if _essence(media_type) == _FORM:
        styles = {
            name: style_of(held, "form")
            for name, held in encodings.items()
            if held.keys() & {"style", "explode"}
        }
        return Body(media_type=_FORM, encoding="form", styles=styles), {"type": "object"} | schema
    if _essence(media_type) == _MULTIPART:
        return _multipart(spec, schema, encodings)
    if schema.get("format") == "binary" or _essence(media_type) == "application/octet-stream":
        return Body(media_type=media_type, encoding="base64"), {
            "type": "string",
            "format": "binary",
        }
    text = {"type": "string", "description": f"The whole body, as {media_type}."}
    is_text = schema.get("type") == "string"
    return Body(media_type=media_type, encoding="text"), schema if is_text else text


def style_of(declared: dict[str, Any], default: str) -> tuple[str, bool]:
    style = str(declared.get("style", default))
    return style, declared.get("explode", style == "form") is True


def field_of(schema: Schema, name: str) -> Any:
    """That field's schema, or None unless the body has it in every shape that it can take."""
    if name in (properties := mapping(schema.get("properties"), "properties")):
        return properties[name] or {}
    for keyword in BRANCHES:
        fields = [field_of(branch, name) for branch in schema.get(keyword, ())]
        found = [field for field in fields if field is not None]
        if found and (keyword == "allOf" or len(found) == len(fields)):
            return found[0]
    return None


def without(schema: Schema, name: str) -> Schema:
    rest = dict(schema)
    if properties := mapping(schema.get("properties"), "properties"):
        rest["properties"] = {key: held for key, held in properties.items() if key != name}
    if isinstance(schema.get("required"), list):
        rest["required"] = [key for key in schema["required"] if key != name]
    for keyword in schema.keys() & BRANCHES:
        rest[keyword] = [without(branch, name) for branch in schema[keyword]]
    return rest


def for_agents(schemas: Schemas, schema: Schema) -> Schema:
    """Closed where it is plain, so that a misspelt field is refused and not silently ignored."""
    converted: Schema = schemas.converted(schema | {"nullable": False})
    if schema.get("properties") and not schema.keys() & _SHAPE:
        converted["additionalProperties"] = False
    return converted


def _opened(spec: Spec, schema: Any, inside: tuple[Any, ...], count: Iterator[int]) -> Schema:
    """With the `$ref`s that stand for the body itself written out, so that its fields show."""
    if next(count) > MAX_BRANCH_SCHEMAS:
        raise BadSpec(f"its body is made of over {MAX_BRANCH_SCHEMAS:,} schemas")
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    # A parent may list the children that extend it. Going round again would add no field.
    if (reference := mapping(schema, "the body's schema").get("$ref")) and reference in inside:
        return {}
    found = dict(spec.resolved(schema, "the body's schema"))
    for keyword in found.keys() & BRANCHES:
        branches = sequence(found[keyword], keyword)
        found[keyword] = [_opened(spec, one, (*inside, reference), count) for one in branches]
    return found


def _multipart(spec: Spec, schema: Schema, encodings: dict[str, Schema]) -> tuple[Body, Schema]:
    properties = dict(mapping(schema.get("properties"), "properties"))
    files = {}
    for name, held in properties.items():
        part = spec.resolved(held, name)
        file = spec.resolved(part.get("items"), name) if part.get("type") == "array" else part
        if file.get("format") == "binary" or "contentMediaType" in file:
            first = str(encodings.get(name, {}).get("contentType", "*")).split(",")[0].strip()
            is_exact = "*" not in first and first.isascii() and first.isprintable()
            files[name] = first if is_exact else "application/octet-stream"
            encoded = {"type": "string", "format": "binary", "description": "The file, in base64."}
            properties[name] = encoded if file is part else part | {"items": encoded}
    body = Body(media_type=_MULTIPART, encoding="multipart", files=files)
    return body, schema | {"type": "object", "properties": properties}


def _essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _is_json(media_type: str) -> bool:
    return _essence(media_type).endswith(("/json", "+json", "*/*", "application/*"))


def _preference(media_type: str) -> tuple[bool, ...]:
    essence = _essence(media_type)
    liked = (
        essence == "application/json",
        _is_json(essence),
        essence == _FORM,
        essence == _MULTIPART,
    )
    return tuple(not one for one in liked)
