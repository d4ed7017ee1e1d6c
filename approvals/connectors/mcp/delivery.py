"""What is known of one request's way to the server. Both transports report here."""

from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from approvals.connectors.mcp.secrets import Secrets

MAX_REPLY_BYTES = 8_000_000
TOO_LARGE = f"it sent more than {MAX_REPLY_BYTES // 1_000_000} MB in answer to one request"


class Withheld(Exception):
    """A transport would not let a request out."""


@dataclass
class Delivery:
    is_write: bool = False
    # Whether any byte of the request may have left this process.
    left: bool = False
    # Its caller has stopped waiting, and may have been told that it never left.
    abandoned: bool = False
    # From the HTTP reply, if there was one.
    status: int | None = None
    retry_after: float | None = None
    # What the transport saw go wrong, which the SDK's own errors leave out.
    trouble: str = ""

    def depart(self) -> None:
        """Called just before the first byte, so that nothing above can send a write twice."""
        if self.abandoned or (self.is_write and self.left):
            raise Withheld
        self.left, self.status = True, None


# The SDK sends each message in the context of the task that asked for it.
current: ContextVar[Delivery] = ContextVar("delivery")


class Channel(Protocol):
    """One connection, or one run of a program."""

    # Why it can carry nothing more. Empty while it can.
    ended: str

    def streams(self) -> AbstractAsyncContextManager[Any]:
        """The SDK's transport."""

    def remark(self) -> str:
        """Whatever else it has seen that may explain a failure, as sentences."""


class Server(Protocol):
    secrets: Secrets
    # Whether Secondkey runs it. A program is slow and costly to start.
    is_program: bool

    def channel(self) -> Channel: ...
