"""What the MCP connector does the same way over HTTP and stdio, at every revision."""

from contextlib import ExitStack, closing

import pytest

from approvals.connectors.mcp.settings import McpSettings
from approvals.connectors.protocol import Call, Refused
from tests.fakes.mcp import McpFake

WAYS = {
    "http": {},
    "http, an older revision with sessions and events": {"revision": "2025-03-26", "events": True},
    "stdio": {"stdio": True},
    "stdio, the first revision": {"stdio": True, "revision": "2024-11-05"},
}
ORDER = {"order_id": "ord_1"}
GET, CANCEL = Call("get_order", ORDER), Call("cancel_order", ORDER, action_id="act_1")


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(stdio=False, settings=None, **options):
            shop = stack.enter_context(McpFake(**options))
            shop.add_order("ord_1")
            way = {"command": shop.command()} if stdio else {"url": shop.endpoint}
            table = McpSettings(kind="mcp", **{**way, **(settings or {})})
            return shop, stack.enter_context(closing(table.connect()))

        yield start


@pytest.mark.parametrize("way", WAYS)
def test_it_lists_every_page_reads_and_writes_in_one_session(serve, way):
    shop, connector = serve(**WAYS[way], page_size=2)
    listed = connector.live_operations()
    assert [(one.name, one.read_only) for one in listed] == [
        ("get_order", True),
        ("cancel_order", False),
        ("credit_order", False),
    ]
    assert connector.read(GET)["status"] == "open"
    with pytest.raises(Refused, match="There is no order ord_2"):
        connector.read(Call("get_order", {"order_id": "ord_2"}))
    outcome = connector.execute(CANCEL)
    assert (outcome.status, outcome.reply.json["status"]) == ("succeeded", "cancelled")
    assert len(shop.ledger) == 1
    assert len(shop.started) <= 1
    assert len(shop.sessions) <= 1
