import pytest

from agents_api.mcp.planning import plan
from approvals.access.agents import create_agent
from approvals.config.active import active
from approvals.models import Action
from tests.agents_api.clients import CASE, called, mcp_client, refund, refused, run

COMPACT = "/mcp/compact"


def many_tools(count):
    return "".join(
        f"""
        [tools.close_branch_{n}]
        connector = "office"
        effect = "reversible"
        description = "Close branch number {n} for the day."
        arguments = {{ type = "object", properties = {{ why = {{ type = "string" }} }} }}
        """
        for n in range(count)
    )


def test_the_menu_stays_under_3500_bytes_with_300_tools_and_plan_finds_each(web, world):
    world.configure(many_tools(300))
    _, key = create_agent("wide", grants=list(active().tools), by=None)

    async def scenario():
        async with mcp_client(web, key, COMPACT) as client:
            return await client.list_tools(), await called(client, "plan", job="close branch 217")

    menu, planned = run(scenario())

    assert [tool.name for tool in menu.tools] == ["plan", "read", "write"]
    assert len(menu.model_dump_json(by_alias=True, exclude_none=True).encode()) < 3500
    assert planned["operations"][0]["tool"] == "close_branch_217"
    assert planned["operations"][0]["arguments"]["properties"] == {"why": {"type": "string"}}
    assert (len(planned["operations"]), len(planned["others"])) == (5, 40)


def test_grants_hold_and_reads_and_writes_stay_apart(web, world):
    _, key = create_agent("narrow", grants=["refund_payment", "lookup_transaction"], by=None)
    payment = world.payment(5000, currency="GBP")
    about = {"transaction_id": payment}

    async def scenario():
        async with mcp_client(web, key, COMPACT) as client:

            async def code(name, tool, arguments):
                more = {"idempotency_key": "k", "case": CASE} if name == "write" else {}
                problem = await refused(client, name, tool=tool, arguments=arguments, **more)
                return problem["code"]

            assert await code("read", "refund_payment", refund(payment)) == "not_a_read"
            assert await code("read", "cancel_action", {"action_id": "a"}) == "not_a_read"
            assert await code("write", "lookup_transaction", about) == "not_a_write"
            assert await code("write", "get_action", {"action_id": "a"}) == "not_a_write"
            assert await code("write", "tag_transaction", about | {"tag": "x"}) == "not_granted"
            assert await code("read", "get_settlement_status", about) == "not_granted"
            assert await code("lookup_transaction", "x", about) == "tool_not_listed"
            await called(client, "read", tool="list_actions", arguments='{"limit": 1}')
            return await called(client, "plan", job="tag_transaction")

    planned = run(scenario())

    assert "tag_transaction" not in [
        *(o["tool"] for o in planned["operations"]),
        *planned["others"],
    ]
    assert not Action.objects.exists()


@pytest.mark.parametrize(
    ("job", "tool"),
    [
        ("refund a payment", "refund_payment"),
        ("How much can still be refunded?", "check_refund_eligibility"),
        ("chargeback deadline", "summarize_chargeback"),
        ("has this settled, and in which payout", "get_settlement_status"),
        ("wait for the outcome", "get_action"),
        ("Tag_Transaction", "tag_transaction"),
    ],
)
def test_plan_puts_the_right_operation_among_the_first_two(world, job, tool):
    assert tool in [found["tool"] for found in plan(world.caller, job)["operations"][:2]]


def test_plan_lists_names_when_nothing_matches(world):
    planned = plan(world.caller, "zebra")

    assert planned["operations"] == []
    assert "refund_payment" in planned["others"]
