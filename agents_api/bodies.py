"""Request bodies, read no further than their limit."""

from typing import Any, NamedTuple

from starlette.types import Message, Receive

from approvals.values import strict_json
from approvals.values.errors import Refusal, TooLarge

MAX_BODY_BYTES = 1024 * 1024


class Size(NamedTuple):
    bytes: int
    values: int


ORDINARY = Size(MAX_BODY_BYTES, strict_json.MAX_VALUES)
# For each of 10,000 rows, some 1,600 bytes and 50 values.
BATCH = Size(16 * MAX_BODY_BYTES, 500_000)


def size_for(path: str) -> Size:
    return BATCH if path == "/api/v1/batches" else ORDINARY


async def receive_body(receive: Receive, most: Size = ORDINARY) -> bytes | None:
    """The body, or enough of it to show that it is too large. None if the client has left."""
    body = bytearray()
    while len(body) <= most.bytes:
        message = await receive()
        if message["type"] != "http.request":
            return None
        body += message.get("body", b"")
        if not message.get("more_body"):
            break
    return bytes(body)


def replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


def parse(body: bytes, most: Size = ORDINARY) -> dict[str, Any]:
    value = parse_any(body, most)
    if not isinstance(value, dict):
        raise Refusal("invalid_json", "The body must be one JSON object.")
    return value


def parse_arguments(body: bytes) -> dict[str, Any]:
    """No arguments may be sent as nothing at all, or as PHP's `[]`."""
    return {} if body.strip() in (b"", b"[]") else parse(body)


def parse_any(body: bytes, most: Size = ORDINARY) -> Any:
    if len(body) > most.bytes:
        raise TooLarge("too_large", f"The body may have at most {most.bytes} bytes. Send less.")
    try:
        return strict_json.loads(body, most.values)
    except ValueError as error:
        raise Refusal("invalid_json", f"The body must be JSON in UTF-8: {error}.") from None
