import json
import os
import shelve

import httpx
from agents import Agent, Runner, RunState, function_tool

URL, KEY = os.environ["SECONDKEY_URL"], os.environ["SECONDKEY_KEY"]
API = httpx.Client(base_url=f"{URL}/api/v1", headers={"Authorization": f"Bearer {KEY}"}, timeout=30)


def stage(thread: str, why: str, **arguments) -> dict:
    key = f"{thread}:{arguments['transaction_id']}:{arguments['amount']}"  # a second run replays
    arguments["reason"] = "requested_by_customer"
    body = {"tool": "refund_payment", "arguments": arguments, "case": why, "thread": thread}
    staged = API.post("/actions", json=body, headers={"Idempotency-Key": key})
    if staged.status_code in (403, 422):
        return staged.json() | {"done": True}  # the model reads why it was refused
    staged.raise_for_status()
    found = API.get("/actions", params={"idempotency_key": key}).raise_for_status().json()
    return found["items"][0]  # a reviewer's replacement, if there is one


async def run(model, thread: str, message: str | None = None) -> str | None:
    """Start with a message, and resume without one. None means that it still waits."""

    async def waits(context, arguments: dict, call_id: str) -> bool:
        return not stage(thread, **arguments)["done"]

    @function_tool(needs_approval=waits)
    def refund(transaction_id: str, amount: int, currency: str, why: str) -> str:
        """Refund a payment, in minor units. It has happened only if the state is succeeded."""
        asked = {"transaction_id": transaction_id, "amount": amount, "currency": currency}
        return json.dumps(stage(thread, why, **asked))

    agent = Agent("Support", model=model, tools=[refund])
    with shelve.open("runs") as saved:
        given = message or await RunState.from_string(agent, saved[thread])
        for call in [] if message else given.get_interruptions():
            if stage(thread, **json.loads(call.arguments))["done"]:
                given.approve(call)  # lets the tool report the outcome, whatever it is
        result = await Runner.run(agent, given)
        if result.interruptions:
            saved[thread] = result.to_state().to_string()
    return None if result.interruptions else result.final_output
