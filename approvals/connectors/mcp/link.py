"""Keep one working session with a server, and replace it when it is lost."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio

from approvals.connectors.mcp.delivery import Delivery, Server
from approvals.connectors.mcp.failures import Failure
from approvals.connectors.mcp.session import Session

T = TypeVar("T")

# A program that is still installing itself may go on starting after its first caller gave up.
TIMEOUTS_TO_START = 3
# So that a program that cannot start is not run again for every call.
RESTART_PAUSE_SECONDS = 1


class Link:
    """Used only on the event loop."""

    def __init__(self, server: Server, timeout: float) -> None:
        self._server, self._timeout = server, timeout
        self._session: Session | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closed = self._probing = False

    async def repeatable(self, work: Callable[[Session], Awaitable[T]]) -> T:
        """Do what changes nothing: once more, if the session turns out to have been lost."""
        session = self._current()
        was_open = session.is_open
        try:
            return await self.once(session, work)
        except Failure as failure:
            if not (was_open and failure.session_lost):
                raise
        return await self.once(self._current(), work)

    async def once(self, session: Session, work: Callable[[Session], Awaitable[T]]) -> T:
        try:
            return await work(session)
        except Failure as failure:
            if session.is_open and failure.session_in_doubt:
                session.retire()
            elif failure.timed_out and not self._probing:
                self._probing = True
                self._keep(asyncio.create_task(self._retire_if_hung(session)))
            raise

    async def close(self) -> None:
        self._closed = True
        if self._session:
            self._session.retire()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _current(self) -> Session:
        if self._closed:
            raise Failure("its connector has just been changed", Delivery())
        session, is_program = self._session, self._server.is_program
        if session and session.failure and is_program:
            if anyio.current_time() < session.failed_at + RESTART_PAUSE_SECONDS:
                return session
        elif session and not session.is_over:
            return session
        if session:
            session.retire()
        seconds = self._timeout * (TIMEOUTS_TO_START if is_program else 1)
        self._session = Session(self._server, seconds)
        self._keep(self._session.life)
        return self._session

    async def _retire_if_hung(self, session: Session) -> None:
        """One slow tool is no reason to stop a server that still answers."""
        try:
            await session.prove_alive(anyio.current_time() + self._timeout)
        except Failure:
            session.retire()
        finally:
            self._probing = False

    def _keep(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
