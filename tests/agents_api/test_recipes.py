"""The recipes of docs/agents.md, run as they are printed."""

import json
import os
import re
import subprocess
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.agents_api.clients import called, run

PAGE = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()


def recipe(heading):
    return re.search(rf"### {heading}.*?```\w+\n(.*?)```", PAGE, re.DOTALL)[1]


def shell(script, web, key):
    env = {**os.environ, "SECONDKEY_URL": web.url, "SECONDKEY_KEY": key}
    return subprocess.check_output(["sh", "-ec", script], env=env, text=True)


def test_the_settings_given_to_claude_code_connect_an_mcp_client(web, world):
    prints_its_arguments = 'claude() { printf "%s\\n" "$@"; }\n'
    arguments = shell(prints_its_arguments + recipe("Claude Code"), web, world.key).splitlines()
    *_, url, _, header = arguments
    payment = world.payment(5000)

    async def look_up():
        async with (
            httpx2.AsyncClient(headers=[header.split(": ")], timeout=60) as http,
            Client(streamable_http_client(url, http_client=http), mode="legacy") as client,
        ):
            return await called(client, "lookup_transaction", transaction_id=payment)

    assert run(look_up())["amount"] == 5000


def test_the_python_recipe_confines_each_conversation(web, world, host, monkeypatch):
    payments = {name: world.payment(5000, customer=name) for name in ("cus_1", "cus_2")}
    monkeypatch.setenv("SECONDKEY_URL", web.url)
    monkeypatch.setenv("SECONDKEY_KEY", host.secret)
    module = {}
    exec(recipe("Python"), module)

    async def model(messages, info):
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("get_my_orders", {"source": "office"})])
        orders = messages[-1].parts[0].content["items"]
        return ModelResponse([TextPart(" ".join(order["transaction_id"] for order in orders))])

    for customer, payment in payments.items():
        reply = module["reply"](FunctionModel(model), customer, "a@example.com", "My orders?")
        assert run(reply) == payment


def test_the_curl_recipe_stages_a_refund_even_when_sent_in_chunks(web, world):
    world.stripe.add_payment("ch_123", 16589, "GBP")
    chunked = recipe("Plain HTTP").replace("-sS", "-sS -H 'Transfer-Encoding: chunked'")

    action = json.loads(shell(recipe("Plain HTTP"), web, world.key))

    assert (action["state"], action["warnings"]) == ("pending", [])
    assert json.loads(shell(chunked, web, world.key)) == action
