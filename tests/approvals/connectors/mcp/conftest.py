from contextlib import ExitStack, closing

import pytest

from approvals.connectors.mcp.settings import McpSettings
from approvals.connectors.protocol import Call
from tests.fakes.mcp import McpFake

ORDER = {"order_id": "ord_1"}
GET, CANCEL = Call("get_order", ORDER), Call("cancel_order", ORDER, action_id="act_1")
OLDER = "2025-06-18"

both_transports = pytest.mark.parametrize("stdio", [False, True], ids=["http", "stdio"])


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda **keys: stack.enter_context(closing(McpSettings(kind="mcp", **keys).connect()))


@pytest.fixture
def serve(connect):
    """Starts a fake with one order, and gives it with a connector to it."""
    with ExitStack() as stack:

        def start(stdio=False, settings=None, **options):
            shop = stack.enter_context(McpFake(**options))
            shop.add_order("ord_1")
            way = {"command": shop.command()} if stdio else {"url": shop.endpoint}
            return shop, connect(**{**way, **(settings or {})})

        yield start
