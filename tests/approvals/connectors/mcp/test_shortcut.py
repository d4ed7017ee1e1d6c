"""A read that goes round the SDK must ask the same, and end the same, as one that goes through."""

import json

import pytest

from approvals.connectors.mcp import connector as connector_module
from approvals.connectors.mcp.delivery import MAX_REPLY_BYTES
from approvals.connectors.protocol import Call, Operation, Refused, Unavailable
from tests.approvals.connectors.mcp.conftest import CANCEL, GET, OLDER
from tests.fakes.mcp import Raw
from tests.fakes.mcp.wire import Handler, RpcError
from tests.fakes.provider import send


@pytest.fixture
def by_sdk(monkeypatch):
    """The calls that the SDK made."""
    calls, call = [], connector_module._call
    monkeypatch.setattr(
        connector_module, "_call", lambda client, one: calls.append(one) or call(client, one)
    )
    return calls


def ending(connector):
    try:
        return connector.read(GET)
    except (Refused, Unavailable) as error:
        return type(error), str(error)


def test_later_reads_send_what_the_sdk_sent_and_nothing_more(serve, by_sdk, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-token")
    shop, connector = serve(settings={"token_env": "SHOP_TOKEN"}, token="a-token")
    shop.add_tool("Echo é", lambda **given: given, read_only=True)
    given = {"none": None, "text": "é\n\u2028💳", "deep": [{"a": None}], "price": 0.1}
    sent = []
    for arguments in (given, given, {"other": "a-token"}):
        result = connector.read(Call("echo", arguments, operation=Operation("Echo é", "", {})))
        headers = {name.lower(): value for name, value in shop.last_headers.items()}
        sent.append((shop.messages[-1] | {"id": 0}, headers))
    assert sent[0] == sent[1]
    assert result == {"other": "[secret]"}
    assert len(by_sdk) == 1
    assert [one["method"] for one in shop.messages] == ["server/discover", *["tools/call"] * 3]


@pytest.mark.parametrize(
    "fault", ["500", "429", "401", "decline", "internal_error", "input_required"]
)
def test_a_server_that_says_no_is_asked_once_and_reported_in_the_same_words(serve, by_sdk, fault):
    shop, connector = serve()
    shop.fault("read", fault)
    through_the_sdk = ending(connector)
    assert connector.read(GET)["id"] == "ord_1"
    shop.fault("read", fault)
    by_sdk.clear()
    assert (ending(connector), by_sdk, len(shop.calls)) == (through_the_sdk, [], 3)
    assert connector.read(GET)["id"] == "ord_1"


def test_an_error_about_the_arguments_is_a_refusal(serve):
    shop, connector = serve()
    connector.read(GET)

    def refuse(order_id):
        raise RpcError(-32602, "Invalid arguments: order_id")

    shop.add_tool("get_order", refuse, read_only=True)
    with pytest.raises(Refused, match="Invalid arguments: order_id"):
        connector.read(GET)


@pytest.mark.parametrize("fault", ["drop", "garbage", "huge", "redirect", "404"])
def test_the_sdk_takes_over_from_a_reply_that_is_of_no_use(serve, by_sdk, fault):
    shop, connector = serve()
    connector.read(GET)
    shop.fault("read", fault)
    assert (connector.read(GET)["id"], len(by_sdk)) == ("ord_1", 2)


def test_a_result_that_is_not_mcp_is_not_passed_on(serve):
    shop, connector = serve()
    connector.read(GET)
    shop.add_tool("get_order", lambda order_id: Raw(content="words"), read_only=True)
    with pytest.raises(Unavailable, match="not valid MCP"):
        connector.read(GET)


def test_both_ways_share_one_timeout(serve):
    shop, connector = serve(settings={"timeout": "1s"})
    connector.live_operations()
    connector.read(GET)
    shop.fault("read", "drip")
    with pytest.raises(Unavailable, match="did not answer in time"):
        connector.read(GET)


def test_an_answer_is_found_in_a_stream_that_is_held_open(serve, by_sdk, monkeypatch):
    shop, connector = serve()
    connector.read(GET)

    def answer(handler, **part):
        progress = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {}}
        reply = {"jsonrpc": "2.0", "id": handler.message["id"], **part}
        body = f": ping\r\n\r\ndata: {json.dumps(progress)}\r\n\r\ndata: {json.dumps(reply)}\n\n"
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream; charset=utf-8")
        handler.end_headers()
        handler.wfile.write(body.encode())
        shop.stopping.wait()

    monkeypatch.setattr(Handler, "_answer", answer)
    assert (connector.read(GET)["id"], len(by_sdk)) == ("ord_1", 1)


@pytest.mark.parametrize("kind", ["text/html", "text/event-streams"])
def test_a_reply_of_another_type_is_not_mcp(serve, monkeypatch, kind):
    _, connector = serve()
    connector.read(GET)

    def answer(handler, **part):
        reply = {"jsonrpc": "2.0", "id": handler.message["id"], **part}
        send(handler, 200, reply, {"Content-Type": kind})

    monkeypatch.setattr(Handler, "_answer", answer)
    with pytest.raises(Unavailable, match="not MCP"):
        connector.read(GET)


def test_a_reply_that_is_too_large_is_not_passed_on(serve):
    shop, connector = serve()
    connector.read(GET)
    shop.add_tool("get_order", lambda order_id: "x" * MAX_REPLY_BYTES, read_only=True)
    with pytest.raises(Unavailable, match="more than 8 MB"):
        connector.read(GET)


@pytest.mark.parametrize("way", [{"revision": OLDER}, {"events": True}], ids=str)
def test_sessions_and_streams_are_left_to_the_sdk(serve, by_sdk, way):
    _, connector = serve(**way)
    assert connector.read(GET) == connector.read(GET)
    assert len(by_sdk) == 2


def test_a_header_follows_its_argument(serve):
    shop, connector = serve()
    schema = shop.tools["get_order"]["inputSchema"]
    schema["properties"]["order_id"]["x-mcp-header"] = "Order"
    for id in ("ord_1", shop.add_order("ord_2")):
        connector.read(
            Call("get_order", {"order_id": id}, operation=Operation("get_order", "", schema))
        )
        assert shop.last_headers["Mcp-Param-Order"] == id


def test_a_write_neither_takes_the_shortcut_nor_lends_it_its_action(serve, by_sdk):
    shop, connector = serve()
    as_a_read = Call(CANCEL.tool, CANCEL.arguments)
    connector.read(as_a_read)
    connector.execute(CANCEL)
    connector.read(as_a_read)
    assert by_sdk == [as_a_read, CANCEL]
    assert [call.action_id for call in shop.calls] == [None, "act_1", None]
