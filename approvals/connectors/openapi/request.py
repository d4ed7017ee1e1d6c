"""One call's arguments as an HTTP request. Whatever cannot be sent exactly is refused."""

import base64
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

import httpx

from approvals.connectors.openapi import encoding
from approvals.connectors.openapi.binding import BODY, Binding, Body, Key, Parameter
from approvals.connectors.openapi.encoding import unsendable

# Some servers decode a path before they route it, and a proxy in front may decode it again.
_DECODINGS = 3


@dataclass(frozen=True)
class Request:
    method: str
    # The path and the query, to follow the base URL.
    target: str
    headers: dict[str, str]
    body: bytes


def build(binding: Binding, arguments: dict[str, Any], key: str) -> Request:
    known = {parameter.argument for parameter in binding.parameters}
    if unknown := sorted(arguments.keys() - known - ({BODY} if binding.body else set())):
        raise unsendable(f"The operation has no parameter {unknown[0][:80]!r}.")
    headers, value, content = {}, arguments.get(BODY), b""
    if binding.key and binding.key.place == "header":
        headers[binding.key.name] = _fitted(key, binding.key)
    elif binding.key:
        value = _fields({} if value is None else value) | {
            binding.key.name: _fitted(key, binding.key)
        }
    if binding.body and value is not None:
        headers["Content-Type"], content = _encoded(binding.body, value)
    elif binding.body and binding.body.encoding in ("json", "form"):
        # PayPal, for one, refuses a POST with no type even when it has no body.
        headers["Content-Type"] = binding.body.media_type
    if content or binding.method in ("POST", "PUT", "PATCH"):
        headers["Content-Length"] = str(len(content))
    return Request(binding.method, _target(binding, arguments), headers, content)


def _fitted(key: str, wanted: Key) -> str:
    """The action's id, or where that does not fit, a value that follows from it."""
    if not wanted.is_uuid and len(key) <= (wanted.max_length or len(key)):
        return key
    derived = uuid.uuid5(uuid.NAMESPACE_URL, f"secondkey:{key}")
    return str(derived) if wanted.is_uuid else derived.hex[: wanted.max_length]


def _target(binding: Binding, arguments: dict[str, Any]) -> str:
    # Some specs tell two operations on one path apart by a fragment, or fix part of the query.
    template, _, fixed = binding.path.partition("#")[0].partition("?")
    in_path = {one.name: one for one in binding.parameters if one.place == "path"}

    def filled(text: str, safe: str) -> str:
        pieces = re.split(r"\{([^{}]+)\}", text)
        return "".join(
            _segment(in_path[piece], arguments) if position % 2 else quote(piece, safe=safe)
            for position, piece in enumerate(pieces)
        )

    query = "&".join(filter(None, [filled(fixed, "%=&,"), *_query(binding, arguments)]))
    return filled(template, "%/:@!$&'()*+,;=") + (f"?{query}" if query else "")


def _segment(parameter: Parameter, arguments: dict[str, Any]) -> str:
    value = arguments.get(parameter.argument)
    text = decoded = encoding.in_path(parameter.name, value, parameter.style, parameter.explode)
    for _ in range(_DECODINGS):
        decoded = unquote(decoded)
    # Java's servers drop what follows a semicolon, so `..;` climbs too.
    stem = decoded if parameter.style == "matrix" else decoded.partition(";")[0]
    if value in (None, "", [], {}) or not stem.strip(". ") or re.search(r"[/\\\0-\x1f]", decoded):
        raise unsendable(
            f"{parameter.argument} is one part of a path, so it cannot be empty or only dots, "
            "or hold a slash or a control character."
        )
    return text


def _query(binding: Binding, arguments: dict[str, Any]) -> Iterator[str]:
    in_query = [one for one in binding.parameters if one.place == "query"]
    for one in in_query:
        if (value := arguments.get(one.argument)) is not None:
            others = {other.name for other in in_query} - {one.name}
            yield from _pairs(one.name, value, one.style, one.explode, others)


def _pairs(name: str, value: Any, style: str, explode: bool, others: set[str]) -> Iterator[str]:
    """An exploded object's keys stand alone, so one could pose as another parameter."""
    is_spread = isinstance(value, dict) and explode and style not in ("deepObject", "json")
    if is_spread and (posing := sorted(others & value.keys())):
        raise unsendable(f"{name} cannot hold {posing[0]}, which is a parameter of its own.")
    return encoding.in_query(name, value, style, explode)


def _encoded(body: Body, value: Any) -> tuple[str, bytes]:
    match body.encoding:
        case "json":
            return body.media_type, encoding.as_json(value).encode()
        case "form":
            return body.media_type, "&".join(_form(body, _fields(value))).encode()
        case "multipart":
            parts = list(_parts(body, _fields(value)))
            made = httpx.Request("POST", "/", files=parts)
            return made.headers.get("Content-Type", body.media_type), made.read()
        case "base64":
            return body.media_type, _file(BODY, value)
        case "text":
            return body.media_type, encoding.as_text(value).encode()


def _form(body: Body, fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        style, explode = body.styles.get(name, ("deepObject", True))
        yield from _pairs(encoding.field_name(name), value, style, explode, fields.keys() - {name})


def _parts(body: Body, fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        for item in value if isinstance(value, list) else [value]:
            if name in body.files:
                yield name, (name, _file(name, item), body.files[name])
            else:
                media_type = "application/json" if isinstance(item, dict | list) else None
                yield name, (None, encoding.as_text(item).encode(), media_type)


def _fields(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise unsendable("body must be an object.")
    return value


def _file(name: str, value: Any) -> bytes:
    try:
        return base64.b64decode("".join(str(value).split()), validate=True)
    except ValueError:
        raise unsendable(f"{name} must be a file in base64.") from None
