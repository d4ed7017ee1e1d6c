"""The SDK refuses a whole list for one tool whose schema is missing or names no type."""

from collections.abc import Awaitable, Callable
from typing import Any

Json = dict[str, Any]


async def with_usual_schemas(message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
    """A middleware. Arguments are always an object, so saying so changes no meaning."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    return result | {"tools": [_completed(tool) for tool in result["tools"]]}


def _completed(tool: Any) -> Any:
    if not isinstance(tool, dict) or not isinstance(schema := tool.get("inputSchema") or {}, dict):
        return tool
    # Another type is kept one level down, where it makes only this tool unusable.
    usual = schema if schema.get("type", "object") == "object" else {"allOf": [schema]}
    return tool | {"inputSchema": usual | {"type": "object"}}
