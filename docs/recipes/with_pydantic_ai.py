import os
import shelve

import httpx
from pydantic_ai import Agent, CallDeferred, DeferredToolRequests, DeferredToolResults, RunContext

URL, KEY = os.environ["SECONDKEY_URL"], os.environ["SECONDKEY_KEY"]
API = httpx.Client(base_url=f"{URL}/api/v1", headers={"Authorization": f"Bearer {KEY}"}, timeout=30)
agent = Agent(deps_type=str, output_type=[str, DeferredToolRequests])


@agent.tool
def refund(run: RunContext[str], transaction_id: str, amount: int, currency: str, why: str):
    """Refund a payment, in minor units. It has happened only if the state is succeeded."""
    key = f"{run.deps}:{transaction_id}:{amount}"  # from the job, so a second run is a replay
    arguments = {"transaction_id": transaction_id, "amount": amount, "currency": currency}
    arguments["reason"] = "requested_by_customer"
    body = {"tool": "refund_payment", "arguments": arguments, "case": why, "thread": run.deps}
    staged = API.post("/actions", json=body, headers={"Idempotency-Key": key})
    if staged.status_code in (403, 422):
        return staged.json()  # the model reads why it was refused
    staged.raise_for_status()
    raise CallDeferred(metadata={"idempotency_key": key})


def latest(query: dict) -> dict:
    """The action, or what a reviewer put in its place."""
    return API.get("/actions", params=query).raise_for_status().json()["items"][0]


async def run(model, thread: str, message: str | None = None) -> str | None:
    """Start with a message, and resume without one. None means that it still waits."""
    with shelve.open("conversations") as saved:
        history, waiting = (None, {}) if message else saved[thread]
        actions = {call: latest(query) for call, query in waiting.items()}
        if not all(action["done"] for action in actions.values()):
            return None
        results = DeferredToolResults(calls=actions) if actions else None
        result = await agent.run(
            message,
            model=model,
            deps=thread,
            message_history=history,
            deferred_tool_results=results,
        )
        if isinstance(result.output, DeferredToolRequests):
            saved[thread] = result.all_messages(), result.output.metadata
            return None
    return result.output
