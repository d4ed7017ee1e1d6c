"""An MCP server on the official SDK, with one read."""

import sys
from typing import TypedDict

import uvicorn
from mcp.server import MCPServer

server = MCPServer("shop", log_level="ERROR")


class Order(TypedDict):
    id: str
    customer: str
    status: str
    total: int
    currency: str
    items: list[str]


@server.tool()
def get_order(order_id: str) -> Order:
    """Read one order."""
    return {
        "id": order_id,
        "customer": "cus_1",
        "status": "delivered",
        "total": 2550,
        "currency": "USD",
        "items": ["Six jars of honey", "Gift wrap"],
    }


if __name__ == "__main__":
    uvicorn.run(
        server.streamable_http_app(json_response=True, stateless_http=True),
        port=int(sys.argv[1]),
        log_level="error",
        timeout_keep_alive=600,
    )
