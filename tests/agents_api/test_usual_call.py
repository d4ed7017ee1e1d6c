"""A call that goes round the SDK's server must get the answer that the server would give."""

import json

import httpx
import pytest

from agents_api.mcp import door, narrow
from agents_api.waiting import Waits
from approvals.models import Action
from tests.agents_api.clients import CASE, events, refund, run

REVISION = "2026-07-28"
VERSION, CAPABILITIES = (
    f"io.modelcontextprotocol/{name}" for name in ("protocolVersion", "clientCapabilities")
)
META = {VERSION: REVISION, CAPABILITIES: {}}


@pytest.fixture
def ask(world, monkeypatch):
    """Gives the answer, and whether the call went round the SDK."""
    recognise = door.usual_call

    def ask(name, arguments, *, by_sdk=False, method="POST", headers=(), params=(), **message):
        found = []

        def watched(*given):
            found.append(None if by_sdk else recognise(*given))
            return found[0]

        monkeypatch.setattr(door, "usual_call", watched)
        params = {"name": name, "arguments": arguments, "_meta": META, **dict(params)}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params} | message
        lines = {
            "authorization": f"Bearer {world.key}",
            "content-type": "application/json",
            "mcp-protocol-version": REVISION,
            "mcp-method": "tools/call",
            "mcp-name": name,
        } | dict(headers)
        reply = run(_send(method, lines, json.dumps(message)))
        kind = reply.headers.get("content-type")
        body = reply.json() if kind == "application/json" else reply.text
        return (reply.status_code, kind, body), any(found)

    return ask


async def _send(method, headers, body):
    endpoint = door.Door(narrow.tools, narrow.call, Waits())
    client = httpx.AsyncClient(transport=httpx.ASGITransport(endpoint))
    async with endpoint.running(), client:
        return await client.request(method, "http://127.0.0.1/mcp", headers=headers, content=body)


def test_results_and_refusals_are_the_same_either_way(world, ask):
    payment = world.payment()
    write = refund(payment, currency="USD") | {"idempotency_key": "one", "case": CASE}
    ask("refund_payment", write)
    for name, arguments, more in [
        ("lookup_transaction", {"transaction_id": payment}, {}),
        ("lookup_transaction", {"transaction_id": "\ud800"}, {"id": "é\ud800"}),
        ("lookup_transaction", None, {"id": 0}),
        ("no_such_tool", {}, {}),
        ("refund_payment", write, {}),
        ("list_actions", [], {}),
    ]:
        answer, _ = ask(name, arguments, by_sdk=True, **more)
        assert "result" in answer[2]
        assert ask(name, arguments, **more) == (answer, True)
    assert (Action.objects.count(), len(events("call.read"))) == (1, 2)


def test_what_the_sdk_would_refuse_is_left_to_it_and_never_runs(world, ask):
    write = refund(world.payment(), currency="USD") | {"idempotency_key": "one", "case": CASE}
    for flaw in [
        {"method": "PUT"},
        {"headers": {"content-type": "text/plain"}},
        {"headers": {"accept": "text/html"}},
        {"headers": {"mcp-name": "list_actions"}},
        {"headers": {"Mcp-Name": "refund_payment"}},  # twice
        {"headers": {"mcp-method": "tools/list"}},
        {"headers": {"mcp-protocol-version": "2099-01-01"}},
        {"jsonrpc": "1.0"},
        {"params": {"_meta": {VERSION: REVISION}}},
        {"params": {"_meta": META | {CAPABILITIES: "all"}}},
        {"params": {"name": None}},
        {"params": {"arguments": "words"}},
    ]:
        (status, _, body), went_round = ask("refund_payment", write, **flaw)
        assert not went_round, flaw
        assert status >= 400 or "error" in body, flaw
    assert not Action.objects.exists()
    assert ask("refund_payment", write)[1]
    assert Action.objects.exists()
