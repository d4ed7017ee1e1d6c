"""One open session with a server, which many calls share."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version
from typing import TypeVar

import anyio
from mcp import Client, ClientSession
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types import Implementation
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from approvals.connectors.mcp import delivery
from approvals.connectors.mcp.delivery import Delivery, Server
from approvals.connectors.mcp.failures import Failure, explain
from approvals.connectors.mcp.lenience import with_usual_schemas

T = TypeVar("T")
Request = Callable[[ClientSession], Awaitable[T]]

MAX_GOODBYE_SECONDS = 2

# The SDK logs replies that it cannot parse, and the HTTP client logs addresses. Either may hold
# a credential or a customer's data, and each failure is reported to its caller anyway.
for _name in ("client", "mcp.client", "httpx2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Session:
    """Made and used only on the event loop."""

    def __init__(self, server: Server, seconds_to_open: float) -> None:
        self._server, self._channel = server, server.channel()
        self._client: ClientSession | None = None
        self._opening = Delivery()
        self._settled, self._unused = asyncio.Event(), asyncio.Event()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + seconds_to_open)
        self._in_flight, self._retired = 0, False
        # Why and when it could not be opened.
        self.failure: Failure | None = None
        self.failed_at = 0.0
        self.has_listed = False
        self.life = asyncio.create_task(self._live())

    @property
    def is_open(self) -> bool:
        return self._client is not None

    @property
    def is_over(self) -> bool:
        return self._retired or self.life.done() or (self.is_open and bool(self._channel.ended))

    async def ask(self, request: Request[T], ends_at: float, *, is_write: bool = False) -> T:
        """Raises `Failure`."""
        report = Delivery(is_write)
        self._in_flight += 1
        try:
            client = await self._opened(ends_at)

            async def send() -> T:
                delivery.current.set(report)
                return await request(client)

            # In a task of its own, since the SDK takes seconds more to give a request up.
            task = asyncio.create_task(send())
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            await asyncio.wait([task], timeout=ends_at - anyio.current_time())
            report.abandoned = True
            if task.cancel():
                raise explain(TimeoutError(), report, self._channel)
            if error := task.exception():
                raise explain(error, report, self._channel)
            return task.result()
        finally:
            self._in_flight -= 1
            self._end_if_unused()

    async def prove_alive(self, ends_at: float) -> None:
        """Ask something harmless. Raises `Failure` unless the server itself answers."""
        try:
            await self.ask(_harmless, ends_at)
        except Failure as failure:
            if not failure.error or (failure.delivery.status or 200) >= 400:
                raise

    def retire(self) -> None:
        """Close it once the calls that are under way have ended."""
        self._retired = True
        self._end_if_unused()

    def _end_if_unused(self) -> None:
        if self._retired and not self._in_flight:
            self._unused.set()
            self._scope.deadline = anyio.current_time() + MAX_GOODBYE_SECONDS * self.is_open

    async def _opened(self, ends_at: float) -> ClientSession:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(ends_at):
                await self._settled.wait()
        if self._client:
            return self._client
        failure = self.failure or explain(TimeoutError(), self._opening, self._channel)
        # With a delivery of its own: what left was the handshake, never this request.
        unsent = Delivery(retry_after=failure.delivery.retry_after)
        raise Failure(failure.cause, unsent, remark=failure.remark)

    async def _live(self) -> None:
        delivery.current.set(self._opening)
        error: Exception = TimeoutError()
        try:
            with self._scope:
                try:
                    await self._hold("auto")
                except* ConnectionClosedError:
                    if self.is_open or not self._channel.ended.startswith("its program exited"):
                        raise
                    # Servers on early SDKs exit when asked for a newer revision.
                    self._channel = self._server.channel()
                    await self._hold("legacy")
        except Exception as caught:
            error = caught
        if not self.is_open:
            self.failure = explain(error, self._opening, self._channel)
            self.failed_at = anyio.current_time()
            self._settled.set()

    async def _hold(self, mode: str) -> None:
        # With no callbacks the SDK offers no sampling, elicitation or roots, and declines each.
        async with Client(
            self._channel.streams(),
            mode=mode,
            client_info=Implementation(name="secondkey", version=version("secondkey")),
            cache=None,
            middleware=[with_usual_schemas],
            validate_tool_results=False,
        ) as client:
            # Only the session is used: `Client.call_tool` sends a call again by itself.
            self._client, self._scope.deadline = client.session, float("inf")
            self._settled.set()
            await self._unused.wait()


async def _harmless(client: ClientSession) -> object:
    if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
        return await client.send_discover(client.protocol_version)
    return await client.send_ping()
