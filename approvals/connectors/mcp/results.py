"""A tool's result as text and as JSON."""

from typing import Any

import mcp_types as types
from pydantic_core import from_json, to_json

from approvals.connectors.mcp.secrets import Secrets
from approvals.connectors.protocol import Refused, Reply

MAX_MESSAGE_LENGTH = 2_000


def as_reply(result: types.CallToolResult, secrets: Secrets) -> Reply:
    text = "\n".join(words for part in result.content if (words := _words(part)) is not None)
    structured = result.structured_content
    # The Python SDKs wrap a tool's plain string like this, though the string is the result.
    if structured == {"result": text} or structured is None:
        value = _parsed(text)
    else:
        value = _parsed(to_json(structured, inf_nan_mode="null").decode())
    if value is None:
        text = "\n".join(filter(None, [text, *(f"[{it}, left out]" for it in _binary(result))]))
    return Reply(secrets.masked(text), secrets.masked(value), result.is_error)


def value_of(reply: Reply) -> Any:
    return {"text": reply.text} if reply.json is None else reply.json


def read_value(result: types.CallToolResult, secrets: Secrets) -> Any:
    reply = as_reply(result, secrets)
    if reply.error:
        raise Refused("upstream_error", words_of(reply))
    binary = _binary(result)
    if binary and reply.json is None and not any(map(_words, result.content)):
        message = f"The server answered with {binary[0]}. Only text and JSON are passed on."
        raise Refused("unsupported_content", secrets.masked(message))
    return value_of(reply)


def words_of(reply: Reply) -> str:
    words = reply.text.strip() or (to_json(reply.json).decode() if reply.json else "")
    return words[:MAX_MESSAGE_LENGTH] or "The server reported an error and gave no reason."


def _parsed(text: str) -> Any:
    """None unless it is JSON. This parser bounds nesting and the length of numbers."""
    try:
        value = from_json(text.removeprefix("\ufeff"), allow_inf_nan=False)
    except ValueError:
        return None
    # 1e999 is valid JSON but no number that can be stored.
    return from_json(to_json(value, inf_nan_mode="null"))


def _words(part: types.ContentBlock) -> str | None:
    match part:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(name=name, uri=uri):
            return f"{name}: {uri}"
    return None


def _binary(result: types.CallToolResult) -> list[str]:
    found = []
    for part in result.content:
        match part:
            case types.ImageContent(mime_type=media_type):
                found.append(f"a picture ({media_type})")
            case types.AudioContent(mime_type=media_type):
                found.append(f"a recording ({media_type})")
            case types.EmbeddedResource(resource=types.BlobResourceContents(mime_type=media_type)):
                found.append(f"a file ({media_type or 'of unknown type'})")
    return found
