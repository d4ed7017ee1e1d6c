"""The operations of a spec, each with one self-contained schema for its arguments."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal
from urllib.parse import unquote

from approvals.connectors.openapi import bodies
from approvals.connectors.openapi.binding import BODY, Binding, Key, Parameter
from approvals.connectors.openapi.schemas import Schema, Schemas
from approvals.connectors.openapi.spec import BadSpec, Spec, mapping, sequence
from approvals.connectors.protocol import Operation

MAX_OPERATIONS = 5000
# Cut shorter than this, the keys of two actions might be the same.
MIN_KEY_CHARACTERS = 20

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
}


@dataclass(frozen=True)
class _Declared:
    method: str
    path: str
    operation: dict[str, Any]
    # By place and name, with those of the whole path.
    parameters: dict[tuple[str, str], dict[str, Any]]

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def name(self) -> str:
        return str(self.operation.get("operationId") or "").strip() or self.route


def operations_of(spec: Spec, *, key_header: str | None, key_field: str | None) -> list[Operation]:
    declared = list(_declared(spec))
    if not 0 < len(declared) <= MAX_OPERATIONS:
        raise BadSpec(f"it has {len(declared):,} operations, and needs 1 to {MAX_OPERATIONS:,}")
    headers = {name for one in declared for place, name in one.parameters if place == "header"}
    describer = _Describer(spec, key_header, key_field, headers)
    uses = Counter(one.name for one in declared)
    operations = []
    for one in declared:
        # A repeated id names none of them, so that no tool can mean the wrong one.
        name = one.name if uses[one.name] == 1 else f"{one.name} {one.route}"
        try:
            with _at(one.route):
                operations.append(describer.operation(name, one))
        except BadSpec as error:
            operations.append(Operation(name, _description(one), {}, unusable=str(error)))
    flaws = [operation.unusable for operation in operations if operation.unusable]
    if len(flaws) == len(operations):
        raise BadSpec(flaws[0])
    if key_field and not any("key" in operation.binding for operation in operations):
        raise BadSpec(
            flaws[0] if flaws else f"no operation's body has the idempotency field {key_field}"
        )
    return operations


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except BadSpec as error:
        raise BadSpec(f"at {place[:200]}, {error}") from None
    except RecursionError:
        raise BadSpec(f"at {place[:200]}, a schema is nested too deeply") from None


def _declared(spec: Spec) -> Iterator[_Declared]:
    """A parameter that cannot be read spoils the whole spec: it may be the idempotency header."""
    for path, given in spec.paths.items():
        if path.startswith("x-"):
            continue
        with _at(path):
            if not path.startswith("/") or {".", ".."} & set(unquote(path).split("/")):
                raise BadSpec("a path must start with / and have no . or .. in it")
            item = spec.resolved(given, "the path")
            for method in [key for key in item if key in _METHODS]:
                operation = mapping(item[method], method)
                parameters = _parameters(spec, item) | _parameters(spec, operation)
                yield _Declared(method.upper(), path, operation, parameters)


def _parameters(spec: Spec, owner: dict[str, Any]) -> dict[tuple[str, str], dict[str, Any]]:
    found = {}
    for given in sequence(owner.get("parameters"), "parameters"):
        parameter = spec.resolved(given, "a parameter")
        place, name = parameter.get("in"), parameter.get("name")
        if place not in ("path", "query", "header", "cookie") or not isinstance(name, str):
            raise BadSpec("a parameter needs a `name`, and `in` as path, query, header or cookie")
        found[place, name.lower() if place == "header" else name] = parameter
    return found


class _Describer:
    def __init__(
        self, spec: Spec, key_header: str | None, key_field: str | None, headers: set[str]
    ) -> None:
        self._spec, self._schemas = spec, Schemas(spec)
        self._key_header, self._key_field = key_header, key_field
        self._header_is_declared = (key_header or "").lower() in headers
        if key_header and not self._header_is_declared:
            # A misspelt header would be ignored by the upstream, and every resend would be new.
            alike = get_close_matches(key_header.lower(), headers, cutoff=0.75)
            if meant := alike or sorted(name for name in headers if "idempot" in name):
                raise BadSpec(f"its idempotency header is {meant[0]}, not {key_header}")

    def operation(self, name: str, declared: _Declared) -> Operation:
        binding = Binding(method=declared.method, path=declared.path, key=self._header(declared))
        request = self._spec.resolved(declared.operation.get("requestBody"), "requestBody")
        content = mapping(request.get("content"), "content")
        # Stripe gives every GET an empty form, which HTTP has no place for.
        has_body = bool(content) and declared.method not in ("GET", "HEAD")
        properties: Schema = {}
        required = []
        for (place, called), given in _addressing(declared):
            argument = called
            while argument in properties or (has_body and argument == BODY):
                argument = f"{place}_{argument}"
            parameter, properties[argument] = self._parameter(argument, place, called, given)
            binding.parameters.append(parameter)
            if place == "path" or given.get("required") is True:
                required.append(argument)
        if has_body:
            properties[BODY] = self._body(binding, content)
            if request.get("required") is True:
                required.append(BODY)
        arguments = {"type": "object", "properties": properties, "required": required}
        return Operation(
            name,
            _description(declared),
            self._schemas.self_contained(arguments | {"additionalProperties": False}),
            read_only=declared.method == "GET",
            binding=binding.model_dump(mode="json", exclude_defaults=True),
        )

    def _parameter(
        self, argument: str, place: Literal["path", "query"], name: str, given: dict[str, Any]
    ) -> tuple[Parameter, Schema]:
        style, explode = bodies.style_of(given, _STYLES[place][0])
        if style not in _STYLES[place]:
            raise BadSpec(f"the {place} parameter {name} cannot have the style {style[:40]}")
        holder = given
        if content := mapping(given.get("content"), "content"):
            style, holder = "json", mapping(next(iter(content.values())), "content")
        declared = self._spec.resolved(holder.get("schema", {"type": "string"}), name)
        schema = self._schemas.converted(declared)
        if isinstance(given.get("description"), str):
            schema["description"] = given["description"]
        parameter = Parameter(
            argument=argument, name=name, place=place, style=style, explode=explode
        )
        return parameter, schema

    def _body(self, binding: Binding, content: dict[str, Any]) -> Schema:
        binding.body, schema = bodies.described(self._spec, content)
        if self._key_field and (field := bodies.field_of(schema, self._key_field)) is not None:
            binding.key = self._key("body", self._key_field, field)
            schema = bodies.without(schema, self._key_field)
        return bodies.for_agents(self._schemas, schema)

    def _header(self, declared: _Declared) -> Key | None:
        if not self._key_header:
            return None
        if given := declared.parameters.get(("header", self._key_header.lower())):
            return self._key("header", self._key_header, given.get("schema"))
        # A spec that never mentions the header, such as Stripe's, leaves the configuration's word.
        if not self._header_is_declared and declared.method in ("POST", "PATCH"):
            return Key(place="header", name=self._key_header)
        return None

    def _key(self, place: Literal["header", "body"], name: str, declared: Any) -> Key:
        schema = self._spec.resolved({} if declared is True else declared, name)
        most = schema["maxLength"] if isinstance(schema.get("maxLength"), int) else None
        if most is not None and most < MIN_KEY_CHARACTERS:
            raise BadSpec(f"{name} holds only {most} characters, too few for an idempotency key")
        return Key(place=place, name=name, max_length=most, is_uuid=schema.get("format") == "uuid")


def _addressing(
    declared: _Declared,
) -> Iterator[tuple[tuple[Literal["path", "query"], str], dict[str, Any]]]:
    """What agents may set. The path itself says which of its parameters exist."""
    for name in dict.fromkeys(re.findall(r"\{([^{}]+)\}", declared.path)):
        yield ("path", name), declared.parameters.get(("path", name), {})
    for (place, name), given in declared.parameters.items():
        if place == "query":
            yield ("query", name), given


def _description(declared: _Declared) -> str:
    said = [str(declared.operation.get(key) or "").strip() for key in ("summary", "description")]
    words = "\n\n".join(text for text in dict.fromkeys(said) if text and text != declared.name)
    deprecated = "Deprecated. " if declared.operation.get("deprecated") is True else ""
    return deprecated + (words or declared.route)
