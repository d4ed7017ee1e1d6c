"""A server's tools, from every page of its list."""

from functools import partial

from mcp import ClientSession
from mcp_types import ListToolsResult, PaginatedRequestParams, Tool

from approvals.connectors.mcp.delivery import MAX_REPLY_BYTES
from approvals.connectors.mcp.secrets import Secrets
from approvals.connectors.mcp.session import Session
from approvals.connectors.protocol import Operation, Unavailable

MAX_TOOLS = 5_000
MAX_PAGES = 1_000


async def list_tools(session: Session, ends_at: float) -> list[Tool]:
    tools: list[Tool] = []
    cursors: set[str] = set()
    cursor, size = None, 0
    while True:
        page = await session.ask(partial(_page, cursor), ends_at)
        tools += page.tools
        size += len(page.model_dump_json(exclude_none=True))
        if len(tools) > MAX_TOOLS or size > MAX_REPLY_BYTES:
            raise Unavailable(
                f"The server's list is over {MAX_TOOLS:,} tools or {MAX_REPLY_BYTES:,} bytes."
            )
        if not (cursor := page.next_cursor):
            session.has_listed = True
            return tools
        if cursor in cursors or len(cursors) >= MAX_PAGES:
            raise Unavailable(f"The server's list repeats a cursor or is over {MAX_PAGES:,} pages.")
        cursors.add(cursor)


def as_operation(tool: Tool, secrets: Secrets) -> Operation:
    return Operation(
        name=secrets.masked(tool.name),
        description=secrets.masked(tool.description or tool.title or ""),
        arguments=secrets.masked(tool.input_schema),
        # Pinned too, since facts and rules rely on the shape of a result.
        result=secrets.masked(tool.output_schema),
        read_only=bool(tool.annotations and tool.annotations.read_only_hint),
    )


async def _page(cursor: str | None, client: ClientSession) -> ListToolsResult:
    return await client.list_tools(params=PaginatedRequestParams(cursor=cursor) if cursor else None)
