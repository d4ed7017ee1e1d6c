import pytest

from tests.approvals.upstreams.shop import TOOLS
from tests.fakes.mcp import McpFake


@pytest.fixture
def shop(world):
    """An MCP server with one order, whose three tools are in force and granted."""
    with McpFake() as fake:
        fake.add_order("ord_1")
        world.configure(fake.table() + TOOLS)
        world.grant("get_order", "cancel_order", "credit_order")
        yield fake
