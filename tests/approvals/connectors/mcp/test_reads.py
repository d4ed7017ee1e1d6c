"""Lists and reads, at every revision and in every shape that servers give them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from approvals.connectors.protocol import Call, Operation, Refused, Unavailable
from tests.approvals.connectors.mcp.conftest import CANCEL, GET, OLDER, both_transports
from tests.fakes.mcp import Raw

PICTURE = {"type": "image", "data": "aGk=", "mimeType": "image/png"}


def said(*texts, **more):
    return Raw(content=[{"type": "text", "text": text} for text in texts], **more)


@pytest.mark.parametrize(
    "way",
    [
        {},
        {"revision": "2025-03-26", "events": True},
        {"stdio": True},
        {"stdio": True, "revision": "2024-11-05"},
    ],
    ids=str,
)
def test_it_lists_every_page_reads_and_writes_in_one_session(serve, way):
    shop, connector = serve(**way, page_size=2)
    with ThreadPoolExecutor(8) as pool:
        assert {order["status"] for order in pool.map(connector.read, [GET] * 8)} == {"open"}
    assert [(one.name, one.read_only) for one in connector.live_operations()] == [
        ("get_order", True),
        ("cancel_order", False),
        ("credit_order", False),
    ]
    with pytest.raises(Refused, match="There is no order ord_2"):
        connector.read(Call("get_order", {"order_id": "ord_2"}))
    outcome = connector.execute(CANCEL)
    assert (outcome.status, outcome.reply.json["status"]) == ("succeeded", "cancelled")
    assert [call.action_id for call in shop.ledger] == ["act_1"]
    assert len(shop.started) <= 1
    assert len(shop.sessions) <= 1


@pytest.mark.parametrize(
    ("result", "value"),
    [
        (said("two orders", structuredContent={"count": 2}), {"count": 2}),
        (said('{"count": 2}'), {"count": 2}),
        (said("\ufeff[1, 2]\r\n"), [1, 2]),
        (said("0"), 0),
        (said("Not JSON", "at all"), {"text": "Not JSON\nat all"}),
        (said(), {"text": ""}),
        (said("NaN"), {"text": "NaN"}),
        (said('{"big": 1e999}'), {"big": None}),
        (said("[" * 5000), {"text": "[" * 5000}),
        # As the Python SDKs send what a tool returns as a string.
        (said('{"count": 2}', structuredContent={"result": '{"count": 2}'}), {"count": 2}),
        (said("Error: no", structuredContent={"result": "Error: no"}), {"text": "Error: no"}),
        (said('{"result": "won"}', structuredContent={"result": "won"}), {"result": "won"}),
        (
            Raw(content=[{"type": "text", "text": "The label:"}, PICTURE]),
            {"text": "The label:\n[a picture (image/png), left out]"},
        ),
        (
            Raw(content=[{"type": "resource", "resource": {"uri": "a://b", "text": "[3]"}}]),
            [3],
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_read_gives_structured_content_else_json_else_text(serve, result, value):
    shop, connector = serve()
    shop.add_tool("get_order", lambda order_id: result, read_only=True)
    assert connector.read(GET) == value


def test_a_picture_is_refused_as_a_read_and_does_not_spoil_a_write(serve):
    shop, connector = serve()
    shop.add_tool("cancel_order", lambda order_id: Raw(content=[PICTURE]))
    with pytest.raises(Refused, match=r"a picture \(image/png\)\. Only text and JSON"):
        connector.read(CANCEL)
    outcome = connector.execute(CANCEL)
    assert outcome.status == "succeeded"
    assert outcome.result == {"text": "[a picture (image/png), left out]"}


@both_transports
def test_arguments_arrive_as_given_under_the_upstreams_own_name(serve, stdio):
    shop, connector = serve(stdio)
    shop.add_tool("Echo.all", lambda **given: given, read_only=True)
    given = {"none": None, "text": "é\n\u2028💳", "deep": [{"a": None}], "price": 0.1}
    call = Call("echo_all", given, operation=Operation("Echo.all", "", {}))
    assert connector.read(call) == given


def test_an_argument_is_repeated_as_a_header_if_the_tool_asks(serve):
    shop, connector = serve()
    schema = shop.tools["get_order"]["inputSchema"]
    schema["properties"]["order_id"]["x-mcp-header"] = "Order"
    connector.read(Call("get_order", GET.arguments, operation=Operation("get_order", "", schema)))
    assert shop.last_headers["Mcp-Param-Order"] == "ord_1"


@pytest.mark.parametrize(
    ("stdio", "fault", "cause"),
    [
        (False, "500", "it answered HTTP 500"),
        (False, "garbage", "its reply is not MCP"),
        (False, "huge", "more than 8 MB"),
        (False, "drip", "did not answer in time"),
        (False, "internal_error", "error -32603: The database went away"),
        (True, "huge", "more than 8 MB"),
        (True, "flood", "50,000 lines that answer nothing"),
        (True, "drop", "exited with status 3. Its standard error ends: “the fake dropped"),
        (True, "garbage", "in time. Its standard output had a line that is not MCP: “<html>"),
    ],
)
def test_a_failed_read_names_its_cause_and_the_next_one_works(serve, stdio, fault, cause):
    shop, connector = serve(stdio, {"timeout": "2s" if "in time" in cause else "20s"})
    shop.fault("read", fault)
    with pytest.raises(Unavailable) as raised:
        connector.read(GET)
    assert cause in str(raised.value)
    assert connector.read(GET)["id"] == "ord_1"


def test_a_read_outlives_a_session_that_the_server_forgot(serve):
    shop, connector = serve(revision=OLDER)
    connector.read(GET)
    shop.sessions.clear()
    assert connector.read(GET)["id"] == "ord_1"
    connector.close()
    assert shop.sessions == set()


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ({"tools": [], "nextCursor": "0"}, "repeats a cursor"),
        ({"tools": [{"title": "a"}]}, r"not valid MCP \(tools.0.name"),
    ],
)
def test_a_list_that_cannot_be_trusted_is_refused(serve, monkeypatch, page, cause):
    monkeypatch.setattr("tests.fakes.mcp.wire.Handler._page", lambda *_: page)
    with pytest.raises(Unavailable, match=cause):
        serve()[1].live_operations()


def test_nothing_that_the_server_says_gives_our_token_away(serve, monkeypatch, caplog):
    token = 'tok/"5ecret-value'
    monkeypatch.setenv("SHOP_TOKEN", token)
    shop, connector = serve(settings={"token_env": "SHOP_TOKEN"}, token=token)
    shop.add_tool("get_order", lambda order_id: {token: json.dumps([token])}, description=token)
    heard = [connector.live_operations(), connector.read(GET), connector.execute(GET)]
    shop.add_tool("get_order", lambda order_id: Raw(content=token))
    for shop.token in (token, "another"):
        with pytest.raises(Unavailable) as raised:
            connector.read(GET)
        heard.append(raised.value)
    assert "HTTP 401 and error -32001: Bearer [secret] is not valid" in str(raised.value)
    assert heard[1] == {"[secret]": '["[secret]"]'}
    assert "5ecret" not in repr(heard) + caplog.text
