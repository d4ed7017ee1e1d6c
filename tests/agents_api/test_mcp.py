import json
import re

import httpx
import pytest

from agents_api.mcp.door import _own_addresses
from approvals.access.agents import create_agent
from approvals.models import Action
from tests.agents_api.clients import CASE, called, events, mcp_client, refund, refused, run

OWN_TOOLS = {"get_action", "list_actions", "cancel_action", "answer_question"}
HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


def tools_of(web, secret, path="/mcp"):
    async def listed():
        async with mcp_client(web, secret, path) as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    return run(listed())


def post(web, key, body, **headers):
    return httpx.post(
        f"{web.url}/mcp",
        content=body if isinstance(body, bytes) else json.dumps(body),
        headers={**HEADERS, "Authorization": f"Bearer {key}", **headers},
        timeout=60,
    )


def call(name, arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def test_the_menu_holds_only_what_is_granted_with_true_annotations(web, world):
    grants = ["refund_payment", "tag_transaction", "lookup_transaction", "get_my_orders"]
    tools = tools_of(web, create_agent("narrow", grants=grants, by=None)[1])

    assert tools.keys() - OWN_TOOLS == set(grants[:3])
    assert {
        name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint)
        for name, tool in tools.items()
    } == {
        "refund_payment": (False, True),
        "tag_transaction": (False, False),
        "lookup_transaction": (True, False),
        "get_action": (True, False),
        "list_actions": (True, False),
        "cancel_action": (False, True),
        "answer_question": (False, False),
    }


def test_every_tool_is_flat_strict_and_says_what_to_use_instead(web, world, host):
    tools = tools_of(web, world.key) | tools_of(web, host.for_customer("cus_1").secret)

    assert {"search_ledger_entries", "get_my_orders", *OWN_TOOLS} <= tools.keys()
    assert tools["get_my_orders"].input_schema["properties"]["source"]["enum"] == [
        "office",
        "stripe",
    ]
    for tool in tools.values():
        schema = tool.input_schema
        assert (schema["type"], schema["additionalProperties"]) == ("object", False), tool.name
        assert all(isinstance(field["type"], str) for field in schema["properties"].values())
        assert not re.search(r'"(\$ref|anyOf|oneOf)"', json.dumps([schema, tool.output_schema]))
        assert not {"customer", "customer_id"} & schema["properties"].keys()
        assert "Not for" in tool.description, tool.name


def test_a_sloppy_call_and_the_clean_one_over_rest_are_the_same_action(web, world, rest):
    payment = world.payment(5000, currency="GBP")
    sloppy = refund(payment, "500", "gbp") | {"case": json.dumps({**CASE, "evidence": None})}

    async def scenario():
        async with mcp_client(web, world.key) as client:
            action = await called(client, "refund_payment", idempotency_key="k", **sloppy)
            page = await called(client, "list_actions", limit="1", state=None, cursor=None)
            return action, page

    action, page = run(scenario())
    clean = rest.stage("refund_payment", refund(payment, 500), key="k")

    assert clean.status_code == 200
    assert clean.json() == action == page["items"][0]


@pytest.mark.parametrize(
    ("tool", "change"),
    [
        ("refund_payment", {"amount": 90.5}),
        ("refund_payment", {"amount": 999_999}),
        ("refund_payment", {"transaction_id": "txn_missing"}),
        ("refund_payment", {"reason": "a\x00b"}),
        ("refund_payment", {"reason": "\ud800"}),
        ("refund_payment", {"customer": "cus_1"}),
        ("wire_money", {}),
    ],
    ids=ascii,
)
def test_a_refusal_is_a_result_with_the_words_and_event_of_rest(web, world, rest, tool, change):
    arguments = refund(world.payment(5000, currency="GBP")) | change

    reply = post(web, world.key, call(tool, {**arguments, "idempotency_key": "k", "case": CASE}))
    over_rest = rest.stage(tool, arguments, key="k")

    result = reply.json()["result"]
    assert result["isError"]
    assert json.loads(result["content"][0]["text"]) == over_rest.json()
    first, second = events("call.refused")
    assert (first.detail, first.personal_detail) == (second.detail, second.personal_detail)


def test_a_write_without_its_key_says_so(web, world):
    arguments = refund(world.payment(5000, currency="GBP"))

    async def scenario():
        async with mcp_client(web, world.key) as client:
            return await refused(client, "refund_payment", case=CASE, **arguments)

    assert "idempotency_key" in run(scenario())["detail"]
    assert not Action.objects.exists()


def test_the_model_is_told_when_it_calls_too_often(web, world):
    world.configure("[limits]\ncalls_per_minute = 1")

    results = [post(web, world.key, call("list_actions", {})).json()["result"] for _ in range(2)]

    assert [result["isError"] for result in results] == [False, True]
    assert json.loads(results[1]["content"][0]["text"])["code"] == "rate_limited"


def test_the_body_limits_of_rest_hold_here_too(web, world):
    twice = post(web, world.key, b'{"method": "ping", "method": "tools/call"}')
    huge = post(web, world.key, call("list_actions", {"cursor": "x" * 2_000_000}))

    assert (twice.status_code, huge.status_code) == (400, 413)
    assert "appears twice" in twice.json()["error"]["message"]
    assert [event.detail["code"] for event in events("call.refused")] == [
        "invalid_json",
        "too_large",
    ]


def test_a_call_needs_a_key_and_this_servers_own_host_and_origin(web, world):
    def status(key=world.key, **headers):
        return post(web, key, call("list_actions", {}), **headers).status_code

    assert status(Origin=web.url) == 200
    assert status("wrong") == 401
    assert status(Origin="https://elsewhere.example") == 403
    assert status(Host="elsewhere.example") == 421


def test_a_public_address_is_the_only_origin_allowed(settings):
    settings.PUBLIC_URL = "https://secondkey.example.com"

    allowed = _own_addresses()

    assert allowed.allowed_origins == ["https://secondkey.example.com"]
    assert "secondkey.example.com" in allowed.allowed_hosts
