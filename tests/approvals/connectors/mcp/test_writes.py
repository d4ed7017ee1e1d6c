"""A write arrives at most once, and is said not to have run only where that is certain."""

import pytest

from approvals.connectors.mcp.link import Link
from approvals.connectors.protocol import NotSent, Uncertain
from tests.approvals.connectors.mcp.conftest import CANCEL, GET, OLDER, both_transports
from tests.fakes.mcp.wire import RpcError
from tests.harness.commands import eventually


@pytest.fixture
def just_before_the_write(monkeypatch):
    """Runs something between the proof that the server is alive and the write itself."""

    def arrange(happening):
        once = Link.once

        def late(link, session, work):
            if work.__name__ == "write":
                happening()
            return once(link, session, work)

        monkeypatch.setattr(Link, "once", late)

    return arrange


@pytest.mark.parametrize(
    ("way", "fault"),
    [
        *(({}, fault) for fault in ("pay_then_drop", "pay_then_500", "garbage", "huge", "timeout")),
        ({}, "input_required"),
        ({"revision": OLDER, "events": True}, "pay_then_drop"),
        ({"stdio": True}, "pay_then_drop"),
        ({"stdio": True}, "input_required"),
    ],
    ids=str,
)
def test_a_write_with_no_clear_answer_is_uncertain_and_never_repeated(serve, way, fault):
    shop, connector = serve(**way, settings={"timeout": "2s" if fault == "timeout" else "20s"})
    connector.read(GET)
    shop.fault("execute", fault)
    with pytest.raises(Uncertain) as raised:
        connector.execute(CANCEL)
    assert raised.value.reply is None
    connector.read(GET)
    assert shop.executions == 1


@both_transports
@pytest.mark.parametrize(
    ("fault", "words"),
    [("pay_then_error", "Something broke."), ("internal_error", "The database went away.")],
)
def test_an_error_reply_is_uncertain_and_carries_the_servers_words(serve, stdio, fault, words):
    shop, connector = serve(stdio)
    shop.fault("execute", fault)
    with pytest.raises(Uncertain, match=words) as raised:
        connector.execute(CANCEL)
    assert (raised.value.reply.text, raised.value.reply.error) == (words, True)


@pytest.mark.parametrize("fault", ["401", "404", "429", "redirect"])
def test_a_write_that_is_turned_away_has_failed_and_is_not_sent_again(serve, fault):
    shop, connector = serve()
    shop.fault("execute", fault)
    outcome = connector.execute(CANCEL)
    assert (outcome.status, shop.executions, shop.ledger) == ("failed", 1, [])
    assert outcome.message.startswith("The server did not run it: it answered HTTP")


@pytest.mark.parametrize(
    ("code", "message", "never_ran"),
    [
        (-32601, "Method not found", True),
        (-32602, "Unknown tool: cancel_order", True),
        (-32602, "MCP error -32602: Invalid arguments for tool cancel_order", True),
        (-32602, "MCP error -32602: Output validation error: Invalid structured content", False),
        (-32602, "Invalid request parameters", False),
        (-32000, "Connection closed", False),
    ],
)
def test_only_an_error_about_the_request_proves_that_it_never_ran(serve, code, message, never_ran):
    def refuse(order_id):
        raise RpcError(code, message)

    shop, connector = serve()
    shop.add_tool("cancel_order", refuse)
    if never_ran:
        outcome = connector.execute(CANCEL)
        assert (outcome.status, message in outcome.message) == ("failed", True)
    else:
        with pytest.raises(Uncertain, match=message):
            connector.execute(CANCEL)


def test_a_server_that_is_down_gets_nothing(serve):
    shop, connector = serve()
    shop.stop()
    with pytest.raises(NotSent, match="no connection could be made"):
        connector.execute(CANCEL)


def test_a_forgotten_session_is_replaced_before_the_write(serve):
    shop, connector = serve(revision=OLDER)
    connector.read(GET)
    shop.sessions.clear()
    assert connector.execute(CANCEL).status == "succeeded"
    assert shop.executions == 1


def test_a_session_forgotten_at_the_last_moment_fails_the_write(serve, just_before_the_write):
    shop, connector = serve(revision=OLDER)
    just_before_the_write(shop.sessions.clear)
    assert connector.execute(CANCEL).status == "failed"
    assert shop.executions == 0


def test_a_server_that_goes_down_at_the_last_moment_gets_nothing(
    serve, just_before_the_write, monkeypatch
):
    monkeypatch.setattr("approvals.connectors.mcp.over_http.KEEP_ALIVE_SECONDS", 0)
    shop, connector = serve()
    just_before_the_write(shop.stop)
    with pytest.raises(NotSent):
        connector.execute(CANCEL)


def test_a_write_goes_straight_to_where_the_server_redirects(serve):
    shop, connector = serve()
    shop.path += "/"
    assert connector.execute(CANCEL).status == "succeeded"


def test_sampling_elicitation_and_roots_are_not_offered_and_are_declined(serve):
    shop, connector = serve(stdio=True, revision=OLDER)
    form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
    shop.asks = {
        "roots/list": {},
        "elicitation/create": form,
        "sampling/createMessage": {"messages": [], "maxTokens": 9},
    }
    connector.read(GET)

    def answers():
        return {one["id"]: "error" in one for one in shop.messages if "method" not in one}

    eventually(lambda: len(answers()) == 3)
    assert answers() == dict.fromkeys(shop.asks, True)
    (opening,) = (one for one in shop.messages if one.get("method") == "initialize")
    assert opening["params"]["capabilities"] == {}
