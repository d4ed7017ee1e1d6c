"""Write each `$ref` out in place, since many MCP clients drop a tool that has one."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from approvals.tools.json_schema.drafts import respelled, with_nullable_spelled_out
from approvals.tools.json_schema.structure import with_subschemas

MAX_INLINED_BYTES = 256 * 1024

NOTES = frozenset(
    {"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"}
)
# These only name or hold what references point to. A `discriminator` repeats what `const` says.
_SPENT = frozenset(
    {
        *("$schema", "$id", "$anchor", "$dynamicAnchor", "$comment", "$vocabulary"),
        *("$defs", "definitions", "discriminator"),
    }
)
# Keywords that read their neighbours, and so would change meaning beside another schema's.
_READ_TOGETHER = (
    {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties"},
    {"prefixItems", "items", "unevaluatedItems"},
    {"contains", "minContains", "maxContains"},
    {"if", "then", "else"},
)


class Unusable(ValueError):
    """A schema that cannot be used. Its text says how to mend it."""


def inlined(schema: dict[str, Any]) -> Any:
    """The same schema in draft 2020-12, with no reference. Nothing is ever fetched."""
    return _Inliner(schema).write_out(schema, schema, ())


class Document:
    """A schema, as the place where its own references lead."""

    def __init__(self, root: dict[str, Any]) -> None:
        self.root = root

    def follow(self, reference: str, base: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The schema that a reference points to, and what `#` means there."""
        address, _, fragment = reference.partition("#")
        if address and address not in self._named:
            raise Unusable(
                f"$ref {reference} is in another document, and none is ever fetched: "
                "copy it into $defs, or write the schema out in place"
            )
        base = self._named[address] if address else base
        is_pointer = fragment[:1] in ("", "/")
        target = _pointed_at(base, fragment) if is_pointer else self._named.get(f"#{fragment}")
        if not isinstance(target, dict | bool):
            raise Unusable(
                f"$ref {reference} points to no schema: mend it, or write the schema out in place"
            )
        return target, base

    @cached_property
    def _named(self) -> dict[str, Any]:
        return dict(_names(self.root))


class _Inliner:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = Document(document)
        self._copied_bytes = 0

    def write_out(self, schema: Any, base: dict[str, Any], inside: tuple[Any, ...]) -> Any:
        """`base` is what `#` means here, and `inside` the targets that are being written out."""
        if not isinstance(schema, dict):
            return schema
        if not str(schema.get("$id", "#")).startswith("#"):
            base = schema
        own = {key: held for key, held in respelled(schema).items() if key not in _SPENT}
        own = with_subschemas(own, lambda one: self.write_out(one, base, inside))
        if isinstance(own.get("allOf"), list) and len(own["allOf"]) == 1:
            own = merged(own, own.pop("allOf")[0])
        for keyword in ("$ref", "$dynamicRef"):
            if keyword in own:
                own = merged(own, self._follow(str(own.pop(keyword)), base, inside))
        return with_nullable_spelled_out(own)

    def _follow(self, reference: str, base: dict[str, Any], inside: tuple[Any, ...]) -> Any:
        target, base = self._document.follow(reference, base)
        if any(target is outer for outer in (self._document.root, *inside)):
            raise Unusable(
                f"$ref {reference} is recursive, so it cannot be written out for MCP clients: "
                "spell out as many levels as you need"
            )
        self._copied_bytes += len(json.dumps(target))
        if self._copied_bytes > MAX_INLINED_BYTES:
            raise Unusable(
                f"its $refs come to more than {MAX_INLINED_BYTES // 1024} KB once written out, "
                "which no model could read: declare only the fields that agents need"
            )
        return self.write_out(target, base, (*inside, target))


def _names(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for keyword, prefix in (("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")):
            if isinstance(value.get(keyword), str):
                yield prefix + value[keyword].removesuffix("#"), value
    if isinstance(value, dict | list):
        for held in value.values() if isinstance(value, dict) else value:
            yield from _names(held)


def _pointed_at(value: Any, pointer: str) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        if isinstance(value, list):
            value = {str(position): item for position, item in enumerate(value)}
        if not isinstance(value, dict):
            return None
        value = value.get(step.replace("~1", "/").replace("~0", "~"))
    return value


def merged(outer: dict[str, Any], inner: Any) -> dict[str, Any]:
    """One schema that means both, flat unless their keywords would get in each other's way."""
    if isinstance(inner, bool):
        inner = {} if inner else {"not": {}}
    if isinstance(inner, dict):
        clash = any(outer[key] != inner[key] for key in (outer.keys() & inner.keys()) - NOTES)
        overlap = any(keys & set(outer) and keys & set(inner) for keys in _READ_TOGETHER)
        if not clash and not overlap:
            return inner | outer
    return outer | {"allOf": [*outer.get("allOf", ()), inner]}
