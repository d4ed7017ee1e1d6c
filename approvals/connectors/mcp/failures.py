"""Why a request got no result, in words, and whether the tool can have run."""

import re
from dataclasses import dataclass

import mcp_types as types
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import ValidationError

from approvals.connectors.mcp.delivery import Channel, Delivery
from approvals.connectors.mcp.program import CannotStart

# Statuses that are given before a request reaches any tool. Not 400: servers also use it for
# errors that a tool raised.
_TURNED_AWAY = {307, 308, 401, 403, 404, 405, 406, 411, 413, 415, 421, 429, 431}
_NOT_DISPATCHED = {
    types.METHOD_NOT_FOUND,
    types.HEADER_MISMATCH,
    types.UNSUPPORTED_PROTOCOL_VERSION,
}
# The official SDKs also answer "invalid params" when a tool has run and its *result* is invalid,
# so that code proves nothing unless the words are about the request.
_ABOUT_THE_REQUEST = re.compile(
    r"(MCP error -32602: )*"
    r"(unknown tool|tool \S+ (not found|disabled)|invalid (params|arguments)|input validation)",
    re.IGNORECASE,
)
# The SDK makes these errors up itself, and they look like the server's.
_SDK_STAND_INS = ("Server returned an error response", "Not Found", "Session terminated")
_SDK_COMPLAINTS = (
    "Failed to parse ",
    "Unexpected content type",
    "server answered a request with 202",
    "SSE stream failed",
)
_HINTS = {
    401: "check the token that token_env names",
    403: "check the token that token_env names",
    404: "check the url, which often ends in /mcp",
    405: "check the url: it must serve Streamable HTTP, not the older HTTP with SSE",
}


@dataclass
class Failure(Exception):
    # A clause, such as "it did not answer in time".
    cause: str
    delivery: Delivery
    # The server's own error, if it gave one.
    error: types.ErrorData | None = None
    remark: str = ""
    timed_out: bool = False
    # The connection or the program ended before any of a reply came.
    cut_off: bool = False

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remark}".strip()

    @property
    def turned_away(self) -> bool:
        return self.delivery.status in _TURNED_AWAY

    @property
    def never_ran(self) -> bool:
        if self.turned_away:
            return True
        if self.error and self.error.code == types.INVALID_PARAMS:
            return bool(_ABOUT_THE_REQUEST.match(self.error.message))
        return bool(self.error and self.error.code in _NOT_DISPATCHED)

    @property
    def session_lost(self) -> bool:
        """Whether a new session may do better. Servers answer 404 or 400 for one they forgot."""
        if self.delivery.status == 400:
            return not self.error or self.error.code != types.INVALID_PARAMS
        return self.delivery.status == 404 or self.cut_off

    @property
    def session_in_doubt(self) -> bool:
        """Some servers answer 500 for a session that they forgot, and would do so for ever."""
        return self.session_lost or (self.delivery.status or 200) >= 500


def explain(error: BaseException, delivery: Delivery, channel: Channel | None = None) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    status = delivery.status or 200
    theirs = error.error if isinstance(error, MCPError) and _is_theirs(error, status) else None
    if theirs:
        over_http = f"HTTP {status} and " if status >= 400 else ""
        cause = f"it answered {over_http}error {theirs.code}: {theirs.message}"
        return Failure(cause, delivery, theirs)
    cause = delivery.trouble or (channel and channel.ended) or _cause(error, status)
    return Failure(
        cause,
        delivery,
        remark=channel.remark() if channel else "",
        timed_out=isinstance(error, TimeoutError),
        cut_off=isinstance(error, ConnectionClosedError) and delivery.status is None,
    )


def _is_theirs(error: MCPError, status: int) -> bool:
    return not (
        isinstance(error, ConnectionClosedError)
        or 300 <= status < 400
        or (status >= 400 and error.message in _SDK_STAND_INS)
        or error.message.startswith(_SDK_COMPLAINTS)
    )


def _cause(error: BaseException, status: int) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, CannotStart):
        return str(error)
    if status >= 300:
        hint = "set url to where it redirects" if status < 400 else _HINTS.get(status)
        return f"it answered HTTP {status}" + (f" ({hint})" if hint else "")
    if isinstance(error, ConnectionClosedError):
        return "the connection broke before a whole reply came"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"its reply is not valid MCP ({'.'.join(map(str, first['loc']))}: {first['msg']})"
    if isinstance(error, MCPError):
        return "its reply is not MCP"
    return f"its reply could not be used ({error})"
