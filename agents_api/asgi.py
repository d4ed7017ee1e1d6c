"""What runs outside Django, which would hold a thread for it: MCP, waits and slow uploads."""

from contextlib import AsyncExitStack

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from agents_api.bodies import receive_body, replay, size_for
from agents_api.mcp import compact, discovery, narrow, strict
from agents_api.mcp.door import Door
from agents_api.rest.long_poll import is_long_poll, long_poll
from agents_api.waiting import Waits


def application(django: ASGIApp) -> ASGIApp:
    """Serves the MCP endpoints and their metadata, and passes every other path on to `django`."""
    waits = Waits()
    doors = {
        "/mcp": Door(narrow.tools, narrow.call, waits),
        "/mcp/compact": Door(compact.tools, compact.call, waits),
        "/mcp/strict": Door(strict.tools, narrow.call, waits),
    }
    documents = discovery.documents()

    async def lifespan(receive: Receive, send: Send) -> None:
        await receive()
        async with AsyncExitStack() as running:
            await running.enter_async_context(waits.running())
            for door in doors.values():
                await running.enter_async_context(door.running())
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await lifespan(receive, send)
        elif scope["type"] != "http":
            await django(scope, receive, send)
        elif door := doors.get(scope["path"].rstrip("/")):
            await door(scope, receive, send)
        elif document := documents.get(scope["path"].rstrip("/")):
            await document(scope, receive, send)
        elif is_long_poll(scope):
            await long_poll(django, waits, scope, receive, send)
        elif scope["method"] not in ("POST", "PUT") or not scope["path"].startswith("/api/"):
            await django(scope, receive, send)
        elif (body := await receive_body(receive, size_for(scope["path"]))) is not None:
            # Django would take a chunked body, which states no length, for an empty one.
            MutableHeaders(scope=scope)["content-length"] = str(len(body))
            await django(scope, replay(body, receive), send)

    return app
