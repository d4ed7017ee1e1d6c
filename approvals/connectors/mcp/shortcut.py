"""Repeat a read from the caller's own thread, which costs far less than the SDK's way.

Since revision 2026-07-28 a call over HTTP is one POST that stands alone: there is no session, the
server cannot ask anything back, and hanging up cancels it. So once the SDK has read a tool, the
same request with other arguments is a whole call. Writes never come this way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import httpx2
from mcp import MCPError
from mcp_types import JSONRPCError, JSONRPCResponse, Result, jsonrpc_message_adapter
from mcp_types.methods import parse_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic_core import to_json

from approvals.connectors.mcp.delivery import MAX_REPLY_BYTES, Delivery
from approvals.connectors.mcp.failures import explain
from approvals.connectors.transport import Arriving, NoConnection, NoReply, Transport

Json = dict[str, Any]

_REVISION = "mcp-protocol-version"


@dataclass(frozen=True)
class _Pattern:
    url: str
    headers: dict[str, str]
    # Without the arguments, which may be a customer's data.
    params: Json


class Shortcut:
    def __init__(self, url: str) -> None:
        self._scheme = httpx2.URL(url).scheme
        self._transport = Transport(url, MAX_REPLY_BYTES)
        self._patterns: dict[str, _Pattern] = {}
        self._ids = count(1)

    def learn(self, request: httpx2.Request, params: Json, response: httpx2.Response) -> None:
        """From a read of the SDK's, if it was answered in the plainest way."""
        if (
            request.headers.get(_REVISION) in MODERN_PROTOCOL_VERSIONS
            and request.url.scheme == self._scheme
            and response.status_code == 200
            # Only the SDK can resume a stream, so a server that always streams is left to it.
            and response.headers.get("content-type", "").startswith("application/json")
            # Only the SDK keeps cookies, and arguments that are repeated as headers, up to date.
            and not any(name.startswith(("cookie", "mcp-param-")) for name in request.headers)
            and "set-cookie" not in response.headers
        ):
            headers = dict(request.headers)
            del headers["content-length"]
            pattern = _Pattern(str(request.url), headers, params | {"arguments": {}})
            self._patterns[params["name"]] = pattern

    def forget(self) -> None:
        self._patterns.clear()

    def read(self, name: str, arguments: Json) -> Result | None:
        """None if the SDK has to ask. Call it inside `deadline.within`. Raises `Failure`."""
        if not (pattern := self._patterns.get(name)):
            return None
        result = None
        try:
            result = self._ask(pattern, arguments)
        except (NoConnection, NoReply, ValueError):
            # The SDK gets the time that is left, and names the cause if it fails too.
            pass
        finally:
            if result is None:
                self._patterns.pop(name, None)
        return result

    def _ask(self, pattern: _Pattern, arguments: Json) -> Result | None:
        id, params = next(self._ids), pattern.params | {"arguments": arguments}
        message = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
        body = to_json(message, inf_nan_mode="null")
        with self._transport.stream("POST", pattern.url, pattern.headers, body) as reply:
            answer = _answer_in(reply)
        if isinstance(answer, JSONRPCResponse) and answer.id == id and reply.status == 200:
            return parse_server_result("tools/call", pattern.headers[_REVISION], answer.result)
        error = MCPError.from_error_data(answer.error) if isinstance(answer, JSONRPCError) else None
        failure = explain(error or NoReply(), Delivery(left=True, status=reply.status))
        # A server that has said no, or is in trouble, is not asked twice.
        if (failure.error or reply.status >= 400) and not failure.session_lost:
            raise failure
        return None


def _answer_in(reply: Arriving) -> JSONRPCResponse | JSONRPCError | None:
    """Reads no further than the answer, since a server may hold a stream open after it."""
    for text in _messages_in(reply):
        try:
            message = jsonrpc_message_adapter.validate_json(text, by_name=False)
        except ValueError:
            continue
        if isinstance(message, JSONRPCResponse | JSONRPCError):
            return message
    return None


def _messages_in(reply: Arriving) -> Iterator[str | bytes]:
    kind = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind == "application/json":
        yield b"".join(reply.chunks)
    elif kind == "text/event-stream":
        # A server turns to a stream when a call is slow, or has something to report.
        stream = httpx2.Response(200, headers={"content-type": kind}, content=reply.chunks)
        stream.request = httpx2.Request("POST", "")
        events = httpx2.EventSource(stream, max_event_size=None)
        yield from (event.data for event in events if event.event == "message")
