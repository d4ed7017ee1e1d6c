"""Request bodies: bounded, and JSON that every parser would read the same way."""

import json
import math
from collections import Counter
from typing import Any

from starlette.types import Message, Receive

from agents_api.problems import TooLarge
from approvals.errors import Refusal

MOST_BYTES = 1024 * 1024
MOST_NESTING = 32
MOST_VALUES = 10_000


async def receive_body(receive: Receive) -> bytes | None:
    """The body, or enough of it to show that it is too large. None if the client has left."""
    body = bytearray()
    while len(body) <= MOST_BYTES:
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


def parse(body: bytes) -> dict[str, Any]:
    if len(body) > MOST_BYTES:
        raise TooLarge("too_large", f"The body may have at most {MOST_BYTES} bytes. Send less.")
    try:
        value = json.loads(
            body, object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
        )
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Refusal("invalid_json", f"The body must be JSON in UTF-8: {error}.") from None
    if not isinstance(value, dict):
        raise Refusal("invalid_json", "The body must be one JSON object.")
    _check_extent(value)
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Refusal("invalid_json", f"The key {key[:80]!r} appears twice. Send it once.")
    return unique


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError("every number must be finite")
    return number


def _check_extent(value: dict[str, Any]) -> None:
    level: list[Any] = [value]
    count = 0
    for _ in range(MOST_NESTING):
        items = [item for box in level for item in (box.values() if type(box) is dict else box)]
        count += len(items)
        if count > MOST_VALUES:
            raise TooLarge("too_large", f"The body may hold at most {MOST_VALUES} values.")
        level = [item for item in items if isinstance(item, dict | list)]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> Refusal:
    return Refusal("too_deep", f"The body may be nested at most {MOST_NESTING} levels deep.")
