"""What real clients and adapters send, through the whole of both doors."""

import json

import httpx
import pytest

from agents_api.mcp.catalogue import described
from agents_api.mcp.door import INSTRUCTIONS
from approvals.connectors.http import replies
from approvals.models import Action
from approvals.tools.catalogue import BUILT_IN
from tests.agents_api.clients import CASE, refund
from tests.agents_api.test_mcp import call, post
from tests.approvals.tools.own import fields, own, table

ID = {"type": "string"}


def test_null_reaches_the_adapter_and_its_php_reply_finishes_the_write(world, rest):
    schema = fields(id=ID, owner={"type": ["string", "null"], "default": "nobody"})
    world.configure(table(schema))
    world.grant("own")
    world.office.always_reply("check", {"target": "t_1", "facts": [], "pinned": [], "url": ""})
    world.office.always_reply("lookup", {"status": "absent"})
    world.office.always_reply("execute", {"status": "succeeded", "result": [], "undo": []})

    staged = rest.stage("own", {"id": "t_1", "owner": None}, key="k", case="")
    action = Action.objects.get(id=staged.json()["id"])
    world.run(action)

    assert (world.fresh(action).state, action.arguments) == (
        "succeeded",
        {"id": "t_1", "owner": None},
    )
    assert rest.stage("own", {"id": "t_1"}, key="k", case="").status_code == 422


def test_a_read_takes_and_gives_phps_empty_object(world, rest):
    world.configure(table(fields(), fields(name=ID), effect="read"))
    world.grant("own")
    world.office.always_reply("read", [])

    assert rest.post("reads/own", b"[]").json() == {}


def test_a_blank_is_no_excuse_for_a_field_that_money_depends_on():
    facts = {"amount_paid": "", "currency": "GBP", "refunds": []}

    with pytest.raises(replies.Unreadable, match="amount_paid"):
        replies.parse(replies.RefundCheck, json.dumps({"facts": facts}).encode())


def test_a_repeated_header_or_parameter_is_refused(web, world):
    key = ("Authorization", f"Bearer {world.key}")
    arguments = refund(world.payment(50000, currency="GBP"))
    body = {"tool": "refund_payment", "arguments": arguments, "case": CASE}

    def stage(*keys):
        headers = [key, *(("Idempotency-Key", one) for one in keys)]
        return httpx.post(f"{web.url}/api/v1/actions", json=body, headers=headers, timeout=60)

    assert "given twice" in stage("job-41", "job-41").json()["detail"]
    assert [stage("a", "b").status_code, stage("job-41, job-41").status_code] == [400, 400]
    assert not Action.objects.exists()
    assert [stage("job-41").status_code, stage("7,7").status_code] == [201, 201]

    listed = httpx.get(f"{web.url}/api/v1/actions?state=pending&state=failed", headers=[key])
    assert listed.json()["detail"] == "state: is given twice: send it once."
    two_keys = [key, ("Authorization", "Bearer other")]
    assert httpx.post(f"{web.url}/mcp", json={}, headers=two_keys).status_code == 401


def test_mcp_answers_as_http_and_json_rpc_ask(web, world):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    with httpx.Client(headers={"Authorization": f"Bearer {world.key}"}) as client:
        del client.headers["accept"]
        assert client.post(f"{web.url}/mcp", json=ping).json()["result"] == {}

    bodies = (b"{", [ping], ping | {"id": None}, {"jsonrpc": "2.0"})
    replies = [post(web, world.key, body).json() for body in bodies]
    assert [reply["error"]["code"] for reply in replies[:3]] == [-32700, -32600, -32600]
    assert not any("id" in reply for reply in replies)
    assert post(web, world.key, ping, Accept="text/html").json()["id"] == 1

    for blank in ([], {"state": "", "limit": "", "cursor": ""}):
        assert not post(web, world.key, call("list_actions", blank)).json()["result"]["isError"]


def on_the_menu(tool):
    return described(tool).model_dump_json(by_alias=True, exclude_none=True)


def test_only_tools_with_minor_units_say_so():
    schema = fields(amount={"type": "integer"}, currency=ID) | {"required": ["amount", "currency"]}
    with_money = own(schema, more='money = { amount = "amount", currency = "currency" }')

    assert "minor" not in INSTRUCTIONS + on_the_menu(own(schema))
    assert "minor units" in on_the_menu(with_money)
    assert "minor units" in BUILT_IN["lookup_transaction"].description


def test_a_small_tool_costs_little_menu():
    assert len(on_the_menu(own(fields(id=ID)))) < 1300
