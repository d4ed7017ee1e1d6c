"""OpenAPI's schemas as JSON Schema 2020-12, for what a request may hold."""

import json
import re
from collections.abc import Iterator, Set
from typing import Any

from approvals.connectors.openapi.spec import BadSpec, Dangling, Spec, mapping, sequence

Schema = dict[str, Any]

BRANCHES = ("allOf", "anyOf", "oneOf")
_HOLD_A_SCHEMA = frozenset(
    {
        *("items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems"),
        *("not", "if", "then", "else", "contains", "propertyNames"),
    }
)
_HOLD_A_LIST = frozenset({*BRANCHES, "prefixItems"})
_HOLD_BY_NAME = frozenset({"properties", "patternProperties", "dependentSchemas"})
_COPIED = frozenset(
    {
        *("type", "enum", "const", "title", "description", "deprecated", "contentEncoding"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        *("minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems"),
        *("minContains", "maxContains", "minProperties", "maxProperties", "dependentRequired"),
    }
)
# The others, such as int64, are hints for code generators.
_FORMATS = frozenset(
    {
        *("date-time", "date", "time", "duration", "email", "idn-email", "hostname"),
        *("idn-hostname", "ipv4", "ipv6", "uri", "uri-reference", "iri", "iri-reference", "uuid"),
    }
)
_DEFS = "#/$defs/"


class Schemas:
    """Each schema that is referred to is converted once, however many operations use it."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._names: dict[str, str] = {}
        self._references: dict[str, str] = {}
        self._converted: dict[str, tuple[Any, list[str]]] = {}

    def converted(self, schema: Any, read_only: Set[str] = frozenset()) -> Any:
        if isinstance(schema, bool):
            return schema
        given = mapping(schema, "a schema")
        result = {key: held for key, held in given.items() if key in _COPIED}
        read_only = read_only | self._read_only(given)
        for key, held in given.items():
            if key in _HOLD_A_SCHEMA:
                result[key] = self.converted(held)
            elif key in _HOLD_A_LIST:
                inherited = read_only if key in BRANCHES else set()
                result[key] = [self.converted(one, inherited) for one in sequence(held, key)]
            elif key in _HOLD_BY_NAME:
                named = mapping(held, key).items()
                result[key] = {n: self.converted(one) for n, one in named if n not in read_only}
        # Some specs put `required: true` on a property, where it means nothing.
        if isinstance(required := given.get("required"), list):
            result["required"] = [name for name in required if str(name) not in read_only]
        if (text_format := str(given.get("format"))) in _FORMATS:
            result["format"] = text_format
        elif text_format in ("binary", "byte"):
            result["contentEncoding"] = "base64"
        if given.get("default") is not None:
            # The default is the server's to apply. Sent in an update, it would overwrite a value.
            note(result, f"If left out: {json.dumps(given['default'], ensure_ascii=False)}.")
        if "$ref" in given:
            self._refer(result, given["$ref"])
        _respell_bounds(result)
        return _or_null(result) if given.get("nullable") is True else result

    def self_contained(self, schema: Schema) -> Schema:
        """A converted schema, with the definitions that it needs and no others."""
        definitions: Schema = {}
        wanted = list(_names_in(schema))
        while wanted:
            if (name := wanted.pop()) not in definitions:
                definitions[name], further = self._definition(name)
                wanted += further
        return schema | {"$defs": dict(sorted(definitions.items()))} if definitions else schema

    def _definition(self, name: str) -> tuple[Any, list[str]]:
        if name not in self._converted:
            target = self._spec.target(self._references[name])
            if isinstance(target, dict) and "$ref" in target:
                # Only to refuse references that lead round in a circle and never to a schema.
                self._spec.resolved(target, name)
            schema = self.converted(target)
            self._converted[name] = schema, list(_names_in(schema))
        return self._converted[name]

    def _refer(self, result: Schema, reference: Any) -> None:
        if not isinstance(reference, str) or reference not in self._names:
            try:
                self._spec.target(reference)
            except Dangling:
                # Published specs have such gaps, and one field should not cost every operation.
                note(result, f"The spec lacks {reference}, so this is not checked.")
                return
            name = re.sub(r"[^A-Za-z0-9.-]+", "_", reference.removeprefix("#/components/schemas/"))
            while name in self._references:
                name += "_"
            self._names[reference], self._references[name] = name, reference
        result["$ref"] = _DEFS + self._names[reference]

    def _read_only(self, schema: Schema) -> set[str]:
        """Its properties that only a reply holds, wherever under `allOf` they are declared."""
        return {
            name
            for part in self._parts(schema, set())
            for name, held in mapping(part.get("properties"), "properties").items()
            if any(one.get("readOnly") is True for one in self._parts(held, set()))
        }

    def _parts(self, schema: Any, seen: set[int]) -> Iterator[Schema]:
        if not isinstance(schema, dict) or id(schema) in seen:
            return
        seen.add(id(schema))
        yield schema
        for part in sequence(schema.get("allOf"), "allOf"):
            yield from self._parts(part, seen)
        if "$ref" in schema:
            try:
                yield from self._parts(self._spec.target(schema["$ref"]), seen)
            except BadSpec:
                # `_refer` reports it, unless it is in a part that no request holds.
                return


def note(schema: Schema, sentence: str) -> None:
    schema["description"] = f"{schema.get('description') or ''} {sentence}".strip()


def _names_in(schema: Any) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    for key, held in schema.items():
        if key == "$ref":
            yield held.removeprefix(_DEFS)
        elif key in _HOLD_A_SCHEMA:
            yield from _names_in(held)
        elif key in _HOLD_A_LIST or key in _HOLD_BY_NAME:
            for one in held.values() if key in _HOLD_BY_NAME else held:
                yield from _names_in(one)


def _respell_bounds(schema: Schema) -> None:
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        is_flag = isinstance(schema.get(exclusive), bool)
        if is_flag and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)


def _or_null(schema: Schema) -> Schema:
    notes: Schema = {key: schema.pop(key) for key in ("title", "description") if key in schema}
    return {"anyOf": [schema, {"type": "null"}], **notes}
