"""The connector for MCP servers. A write is sent at most once, whatever happens to it."""

import asyncio
import json
import threading
import time
from collections.abc import Coroutine
from datetime import timedelta
from typing import Any, TypeVar, cast

from mcp import ClientSession
from mcp_types import CallToolResult, InputRequiredResult

from approvals.connectors.deadline import seconds_left, within
from approvals.connectors.mcp import results
from approvals.connectors.mcp.delivery import Delivery, Server
from approvals.connectors.mcp.failures import Failure
from approvals.connectors.mcp.link import Link
from approvals.connectors.mcp.listing import as_operation, list_tools
from approvals.connectors.mcp.session import Session
from approvals.connectors.mcp.shortcut import Shortcut
from approvals.connectors.protocol import (
    Call,
    Connector,
    NotSent,
    Operation,
    Outcome,
    Refused,
    Reply,
    Unavailable,
    Uncertain,
)

T = TypeVar("T")
Result = CallToolResult | InputRequiredResult

_WANTS_INPUT = "asked for more input (sampling, elicitation or roots), which Secondkey declines"

_starting = threading.Lock()
_loops: list[asyncio.AbstractEventLoop] = []


def _run(work: Coroutine[Any, Any, T]) -> T:
    """The SDK is asynchronous, so each process keeps its sessions on one thread of their own."""
    with _starting:
        if not _loops:
            _loops.append(asyncio.SelectorEventLoop())
            threading.Thread(target=_loops[0].run_forever, name="mcp", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loops[0]).result()


class McpConnector(Connector):
    def __init__(
        self, server: Server, timeout: timedelta, shortcut: Shortcut | None = None
    ) -> None:
        self._timeout, self._secrets, self._shortcut = timeout, server.secrets, shortcut
        self._link = Link(server, timeout.total_seconds())

    def live_operations(self) -> list[Operation]:
        try:
            ends_at = self._ends_at()
            tools = _run(self._link.repeatable(lambda session: list_tools(session, ends_at)))
        except Failure as failure:
            raise Unavailable(self._told("The server gave no list of tools", failure)) from None
        except Unavailable as error:
            raise Unavailable(self._secrets.masked(str(error))) from None
        return [as_operation(tool, self._secrets) for tool in tools]

    def read(self, call: Call) -> Any:
        try:
            ends_at = self._ends_at()

            async def ask(session: Session) -> Result:
                await _learn_headers(session, call, ends_at)
                return await session.ask(lambda client: _call(client, call), ends_at)

            result = self._by_shortcut(call) or _run(self._link.repeatable(ask))
        except Failure as failure:
            if failure.error and failure.never_ran and not failure.turned_away:
                raise Refused("upstream_error", self._told("The server refused", failure)) from None
            raise Unavailable(self._told("The server gave no result", failure)) from None
        if isinstance(result, InputRequiredResult):
            raise Refused("input_required", f"The server {_WANTS_INPUT}.")
        return results.read_value(result, self._secrets)

    def execute(self, call: Call) -> Outcome:
        try:
            ends_at = self._ends_at()
            session = _run(self._link.repeatable(lambda one: _made_ready(one, call, ends_at)))
        except Failure as failure:
            wait = failure.delivery.retry_after
            raise NotSent(self._told("The server was not reached", failure), wait) from None
        except Unavailable as error:
            raise NotSent(self._secrets.masked(str(error))) from None

        async def write(session: Session) -> Result:
            return await session.ask(lambda client: _call(client, call), ends_at, is_write=True)

        try:
            result = _run(self._link.once(session, write))
        except Failure as failure:
            return self._without_result(failure)
        if isinstance(result, InputRequiredResult):
            raise Uncertain(f"The server may have begun, and then {_WANTS_INPUT}.")
        reply = results.as_reply(result, self._secrets)
        if reply.error:
            raise Uncertain(f"The server reported an error: {results.words_of(reply)}", reply)
        value = results.value_of(reply)
        shown = value if isinstance(value, dict) else {"result": value}
        return Outcome("succeeded", result=shown, reply=reply)

    def close(self) -> None:
        _run(self._link.close())
        if self._shortcut:
            self._shortcut.forget()

    def _by_shortcut(self, call: Call) -> Result | None:
        if not self._shortcut or _wants_headers(call):
            return None
        with within(self._timeout):
            return cast(Result | None, self._shortcut.read(_upstream_name(call), call.arguments))

    def _without_result(self, failure: Failure) -> Outcome:
        if not failure.delivery.left:
            raise NotSent(self._told("The server was not reached", failure))
        if failure.never_ran:
            return Outcome("failed", message=self._told("The server did not run it", failure))
        reply = None
        if error := failure.error:
            said = self._secrets.masked(error.model_dump(mode="json", exclude_none=True))
            reply = Reply(said["message"], said, error=True)
        raise Uncertain(self._told("The server may have acted", failure), reply)

    def _ends_at(self) -> float:
        """On the event loop's clock, which is `time.monotonic`."""
        try:
            with within(self._timeout):
                return time.monotonic() + seconds_left()
        except TimeoutError:
            raise Failure("the time ran out before it was asked", Delivery()) from None

    def _told(self, what: str, failure: Failure) -> str:
        return str(self._secrets.masked(f"{what}: {failure}"))[: results.MAX_MESSAGE_LENGTH]


async def _made_ready(session: Session, call: Call, ends_at: float) -> Session:
    """Find a dead server or a lost session now, while the write can still wait for a better one."""
    await session.prove_alive(ends_at)
    await _learn_headers(session, call, ends_at)
    return session


async def _learn_headers(session: Session, call: Call, ends_at: float) -> None:
    """A tool can want arguments repeated as HTTP headers. The SDK learns which from the list."""
    if not session.has_listed and _wants_headers(call):
        await list_tools(session, ends_at)


def _wants_headers(call: Call) -> bool:
    return call.operation is not None and '"x-mcp-header"' in json.dumps(call.operation.arguments)


def _upstream_name(call: Call) -> str:
    return call.operation.name if call.operation else call.tool


async def _call(client: ClientSession, call: Call) -> Result:
    name = _upstream_name(call)
    # For the server's own records. It is no idempotency key: nothing is sent again under it.
    meta: Any = {"secondkey/action": call.action_id} if call.action_id else None
    return await client.call_tool(name, call.arguments, meta=meta, allow_input_required=True)
