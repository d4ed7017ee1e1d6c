"""Messages as lines on a program's standard input and output.

The SDK's own transport passes on more variables than were named, buffers a line of any length,
and cannot say whether a request was written.
"""

import asyncio
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio
from anyio.abc import ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCNotification, JSONRPCRequest, jsonrpc_message_adapter

from approvals.connectors.mcp import delivery
from approvals.connectors.mcp.delivery import MAX_REPLY_BYTES, TOO_LARGE, Withheld
from approvals.connectors.mcp.program import Program, environment
from approvals.connectors.mcp.secrets import Secrets, secrets_among

MAX_UNASKED_LINES = 50_000
MAX_KEPT_BYTES = 16_000
MAX_QUOTED_LENGTH = 300


class StdioServer:
    is_program = True

    def __init__(self, command: Sequence[str], folder: str, names: Sequence[str]) -> None:
        self.command, self.folder, self.variables = command, folder, environment(names)
        self.secrets = Secrets(secrets_among(self.variables))

    def channel(self) -> "StdioChannel":
        return StdioChannel(self)


class StdioChannel(ObjectSendStream[SessionMessage]):
    def __init__(self, server: StdioServer) -> None:
        self._server = server
        self.ended = ""
        self._junk = self._errors = b""
        # What it has written since it last answered or was asked anything.
        self._lines = self._bytes = 0

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        server, loop = self._server, asyncio.get_running_loop()
        self._program = Program(server.command, server.folder, server.variables)
        process = self._program.process
        output, errors = asyncio.StreamReader(MAX_REPLY_BYTES), asyncio.StreamReader()
        inbox, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
        pipes: list[asyncio.BaseTransport] = []
        listeners = [
            loop.create_task(self._keep_errors(errors)),
            loop.create_task(self._receive(output, inbox)),
        ]
        try:
            for reader, pipe in ((output, process.stdout), (errors, process.stderr)):
                feed = partial(asyncio.StreamReaderProtocol, reader)
                pipes.append((await loop.connect_read_pipe(feed, pipe))[0])
            self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
            try:
                yield received, self
            finally:
                if not self._input.is_closing():
                    self._input.abort()
        finally:
            for listener in listeners:
                listener.cancel()
            with anyio.CancelScope(shield=True):
                await self._program.stop()
            for transport in pipes:
                transport.close()
            inbox.close()
            received.close()

    async def send(self, item: SessionMessage) -> None:
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
        if self.ended or self._input.is_closing() or self._program.process.poll() is not None:
            raise anyio.BrokenResourceError
        if isinstance(item.message, JSONRPCRequest):
            try:
                delivery.current.get().depart()
            except Withheld:
                raise anyio.BrokenResourceError from None
            self._lines = self._bytes = 0
        self._input.write(line)

    async def aclose(self) -> None:
        """The pipe closes with the program."""

    def remark(self) -> str:
        said = (
            ("Its standard output had a line that is not MCP", self._junk),
            ("Its standard error ends", self._errors),
        )
        return " ".join(f"{what}: {self._quoted(words)}" for what, words in said if words.strip())

    def _quoted(self, words: bytes) -> str:
        text = self._server.secrets.masked(words.decode(errors="replace"))
        return f"“{' '.join(text.split())[-MAX_QUOTED_LENGTH:]}”."

    async def _keep_errors(self, errors: asyncio.StreamReader) -> None:
        while chunk := await errors.read(MAX_KEPT_BYTES):
            self._errors = (self._errors + chunk)[-MAX_KEPT_BYTES:]

    async def _receive(self, output: asyncio.StreamReader, inbox: ObjectSendStream[Any]) -> None:
        async with inbox:
            with suppress(anyio.BrokenResourceError):
                self.ended = await self._pass_on(output, inbox)

    async def _pass_on(self, output: asyncio.StreamReader, inbox: ObjectSendStream[Any]) -> str:
        """Returns why there is no more."""
        while self._lines < MAX_UNASKED_LINES:
            try:
                line = await output.readline()
            except ValueError:
                return TOO_LARGE
            if not line:
                return _ending(await self._program.exit_status(0.5))
            self._lines, self._bytes = self._lines + 1, self._bytes + len(line)
            if self._bytes > MAX_REPLY_BYTES:
                return TOO_LARGE
            try:
                # A stray `print` with no line end leaves its words in front of the message.
                text = line[line.index(b"{") :].decode(errors="replace")
                message = jsonrpc_message_adapter.validate_json(text, by_name=False)
            except ValueError:
                self._junk = line.strip()[-MAX_KEPT_BYTES:] or self._junk
                continue
            if not isinstance(message, JSONRPCNotification):
                if not isinstance(message, JSONRPCRequest):
                    self._lines = self._bytes = 0
                await inbox.send(SessionMessage(message))
        return f"it wrote {MAX_UNASKED_LINES:,} lines that answer nothing"


def _ending(status: int | None) -> str:
    if status is None:
        return "its program closed its standard output"
    if status < 0:
        return f"its program was ended by a signal ({signal.strsignal(-status)})"
    return f"its program exited with status {status}"
