"""What is another customer's must look exactly like what does not exist."""

import json

import pytest

from approvals.access.agents import create_agent
from approvals.config.active import active
from approvals.models import Action
from tests.agents_api.clients import CASE, Rest, mcp_client, refund, run

PROBES = {
    "lookup_transaction": {},
    "get_settlement_status": {},
    "check_refund_eligibility": {"amount": 999_999},
    "summarize_chargeback": {},
    "tag_transaction": {"tag": "seen"},
    # Too much and in the wrong currency: neither may be given away.
    "refund_payment": {"amount": 999_999, "currency": "JPY", "reason": "duplicate"},
}


@pytest.fixture
def me(host):
    return host.for_customer("cus_me")


@pytest.fixture(params=["office", "stripe"])
def pairs(request, world, office, stripe_fake):
    """For each kind of id: another customer's, or nobody's, beside one that does not exist."""
    provider, prefix = (office, "txn_") if request.param == "office" else (stripe_fake, "ch_")
    theirs = provider.add_payment(f"{prefix}theirs", 5000, "GBP", "cus_them")
    disputed = provider.add_payment(f"{prefix}disputed", 5000, "GBP", "cus_them")
    nobodys = provider.add_payment(f"{prefix}nobodys", 5000, "GBP")
    chargeback = provider.open_dispute(disputed)
    return {
        "transaction_id": [(id, f"{prefix}missing") for id in (theirs, disputed, nobodys)],
        "chargeback_id": [(chargeback, f"{chargeback}x")],
    }


def anonymous(response, id):
    return response.status_code, response.content.decode().replace(id, "ID")


def test_these_tests_cover_every_tool_that_a_token_can_aim(me):
    tools = [active().tools[item["name"]] for item in me.get("tools").json()["items"]]

    assert {tool.name for tool in tools if tool.target} == PROBES.keys()
    assert "search_ledger_entries" not in [tool.name for tool in tools]


def test_no_tool_tells_another_customers_record_from_a_missing_one(me, pairs):
    def answers(tool, id):
        arguments = {tool.target: id, **PROBES[tool.name]}
        if not tool.is_write:
            return [anonymous(me.read(tool.name, **arguments), id)]
        preview = me.post("actions/preview", {"tool": tool.name, "arguments": arguments})
        return [anonymous(me.stage(tool.name, arguments), id), anonymous(preview, id)]

    for tool in (active().tools[name] for name in PROBES):
        for real, missing in pairs[tool.target]:
            assert answers(tool, real) == answers(tool, missing), tool.name
            assert answers(tool, real)[0][0] == 422
    assert not Action.objects.exists()


@pytest.mark.parametrize("owner", [{"customer": "cus_them"}, {}])
def test_scope_holds_when_a_connector_ignores_the_customer(me, office, owner):
    missing = me.read("lookup_transaction", transaction_id="txn_1")
    office.always_reply("read", {"transaction_id": "txn_1", "amount": "malformed", **owner})

    assert me.read("lookup_transaction", transaction_id="txn_1").content == missing.content


def test_no_route_tells_another_customers_action_from_a_missing_one(world, host, me):
    payment = world.payment(5000, currency="GBP", customer="cus_them")
    theirs = host.for_customer("cus_them").stage("refund_payment", refund(payment), key="k").json()

    def answers(id):
        return [
            anonymous(response, id)
            for response in (
                me.get(f"actions/{id}"),
                me.get("actions", cursor=id),
                me.post(f"actions/{id}/cancel"),
                me.post(f"actions/{id}/answer", {"answer": "Yes."}),
            )
        ]

    assert answers(theirs["id"]) == answers("act_missing")
    assert me.get("actions", target=payment).json()["items"] == []
    mine = refund(world.payment(5000, currency="GBP", customer="cus_me"))
    assert me.stage("refund_payment", mine, key="k").status_code == 201
    assert host.get(f"actions/{theirs['id']}").json() == theirs


def test_another_customers_document_looks_like_a_missing_one(world, tmp_path, monkeypatch):
    monkeypatch.setenv("SMTP_URL", "smtp://127.0.0.1:2525")
    for path in ("public/terms.txt", "customers/cus_me/mine.txt", "customers/cus_them/theirs.txt"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text("Sample")
    tools = ["find_documents", "send_document"]
    world.configure(
        f'[connectors.files]\nkind = "documents"\nfolder = "{tmp_path}"\n'
        'smtp_url_env = "SMTP_URL"\nsender = "help@example.com"\n'
        + "".join(f'[tools.{tool}]\nconnector = "files"\n' for tool in tools)
    )
    _, key = create_agent("library", grants=tools, per_customer=True, by=None)
    me = Rest(key).for_customer("cus_me", email="me@example.com")

    def sent(path):
        return anonymous(me.stage("send_document", {"path": path}), path)

    found = me.read("find_documents").content.decode()
    assert ("terms.txt" in found, "mine.txt" in found, "them" in found) == (True, True, False)
    for folder in ("customers/cus_them", "customers/cus_me/../cus_them"):
        assert sent(f"{folder}/theirs.txt") == sent(f"{folder}/missing.txt")
        assert sent(f"{folder}/theirs.txt")[0] == 422
    assert sent("customers/cus_me/mine.txt")[0] == 201


def test_the_same_holds_over_mcp(web, world, host, me):
    payment = world.payment(5000, currency="GBP", customer="cus_them")
    action = host.for_customer("cus_them").stage("refund_payment", refund(payment)).json()["id"]

    async def answers(payment, action):
        calls = {
            "lookup_transaction": {"transaction_id": payment},
            "refund_payment": refund(payment) | {"idempotency_key": "k", "case": CASE},
            "get_action": {"action_id": action, "wait": 30},
            "cancel_action": {"action_id": action},
        }
        async with mcp_client(web, me.secret) as client:
            results = [await client.call_tool(name, given) for name, given in calls.items()]
        assert all(result.is_error for result in results)
        text = json.dumps([result.model_dump() for result in results])
        return text.replace(payment, "ID").replace(action, "ID")

    assert run(answers(payment, action)) == run(answers("txn_missing", "act_missing"))


def test_a_host_key_calls_no_tool_and_only_a_host_key_mints(world, rest, host, me):
    payment = world.payment(5000, currency="GBP", customer="cus_me")
    narrowed = host.for_customer("cus_me", tools=["lookup_transaction"])

    assert host.get("tools").json() == {"items": []}
    assert host.read("lookup_transaction", transaction_id=payment).status_code == 403
    assert narrowed.read("lookup_transaction", transaction_id=payment).status_code == 200
    assert narrowed.stage("refund_payment", refund(payment)).status_code == 403
    assert [c.post("tokens", {"customer": "cus_them"}).status_code for c in (rest, me)] == [403] * 2
