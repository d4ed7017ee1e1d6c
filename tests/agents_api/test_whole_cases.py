"""Real clients work a case to its end, against the real server and workers."""

import asyncio

import pytest
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from approvals.lifecycle.deciding import amending, decisions
from approvals.models import Action
from tests.agents_api.clients import CASE, called, events, mcp_client, refund, run, sync

WRITES = {"refund_payment", "answer_question"}


async def when(state):
    while not (action := await sync(Action.objects.filter(state=state).first)):
        await asyncio.sleep(0.05)
    return action


@pytest.mark.parametrize(
    ("path", "mode", "revision"),
    [
        ("/mcp", "auto", "2026-07-28"),
        ("/mcp", "legacy", "2025-11-25"),
        ("/mcp/compact", "auto", "2026-07-28"),
    ],
)
def test_the_official_client_works_a_case(web, worker, world, host, office, path, mode, revision):
    world.payment(16589, currency="GBP", customer="cus_1")
    token = host.for_customer("cus_1").secret

    async def agent():
        async with mcp_client(web, token, path, mode) as client:
            assert client.protocol_version == revision

            async def use(tool, arguments, **more):
                if path == "/mcp":
                    return await called(client, tool, **arguments, **more)
                name = "write" if tool in WRITES else "read"
                return await called(client, name, tool=tool, arguments=arguments, **more)

            [order] = (await use("get_my_orders", {"source": "office"}))["items"]
            payment = {"transaction_id": order["transaction_id"]}
            assert (await use("lookup_transaction", payment))["amount"] == 16589
            assert (await use("check_refund_eligibility", payment))["policy"] == "reviewed"
            asked = refund(order["transaction_id"])
            staged = await use("refund_payment", asked, idempotency_key="t-881", case=CASE)
            action = {"action_id": staged["id"]}
            assert (await use("get_action", action | {"wait": 60}))["state"] == "needs_info"
            await use("answer_question", action | {"answer": "The honey."})
            return await use("get_action", action | {"wait": 60})

    async def reviewer():
        action = await when("pending")
        question = {"by": world.analyst, "digest": action.digest, "question": "Which jars?"}
        await sync(lambda: decisions.ask(action.id, **question))
        answered = await when("pending")
        await sync(lambda: world.approve(answered))

    async def both():
        return await asyncio.gather(agent(), reviewer())

    outcome, _ = run(both())

    assert (outcome["state"], outcome["questions"][0]["answer"]) == ("succeeded", "The honey.")
    assert [(made["action_id"], made["amount"]) for made in office.refunds] == [
        (outcome["id"], 2550)
    ]
    assert [event.customer for event in events("call.read")] == ["cus_1"] * 3


def test_an_agent_framework_mends_its_mistake_and_follows_an_amendment(
    web, worker, world, stripe_fake
):
    payment = stripe_fake.add_payment("ch_jars", 16589, "GBP")

    def script():
        """What the model says, given what the framework has just shown it."""
        found = yield ToolCallPart("lookup_transaction", {"transaction_id": payment})
        write = {"idempotency_key": "t-881", "case": CASE}
        error = yield ToolCallPart("refund_payment", refund(payment, found["amount"] + 1) | write)
        assert "£165.89" in error
        action = yield ToolCallPart("refund_payment", refund(payment, found["amount"]) | write)
        while not action["done"] or action["superseded_by"]:
            following = action["superseded_by"] or action["id"]
            action = yield ToolCallPart("get_action", {"action_id": following, "wait": 30})
        yield TextPart(f"{action['title']}: {action['state']}")

    lines = script()

    async def model(messages, info):
        shown = messages[-1].parts[-1].content if len(messages) > 1 else None
        return ModelResponse([lines.send(shown)])

    async def reviewer():
        action = await when("pending")
        change = {"by": world.analyst, "digest": action.digest, "amount": 2550}
        lower = await sync(lambda: amending.amend(action.id, **change))
        await sync(lambda: world.approve(lower, by=world.senior))

    async def both():
        tools = MCPToolset(f"{web.url}/mcp", auth=world.key, init_timeout=60)
        agent = Agent(FunctionModel(model), toolsets=[tools])
        return await asyncio.gather(agent.run("My jars arrived broken."), reviewer())

    result, _ = run(both())

    assert result.output == "Refund £25.50 of payment ch_jars: succeeded"
    assert [made["amount"] for made in stripe_fake.refunds] == [2550]
