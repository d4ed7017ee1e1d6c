import os

import httpx
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

URL, KEY = os.environ["SECONDKEY_URL"], os.environ["SECONDKEY_KEY"]
API = httpx.Client(base_url=f"{URL}/api/v1", headers={"Authorization": f"Bearer {KEY}"}, timeout=30)


def refund(transaction_id: str, amount: int, currency: str, why: str, config: RunnableConfig):
    """Refund a payment, in minor units. It has happened only if the state is succeeded."""
    thread = config["configurable"]["thread_id"]
    key = f"{thread}:{transaction_id}:{amount}"  # from the job, so a second run is a replay
    arguments = {"transaction_id": transaction_id, "amount": amount, "currency": currency}
    arguments["reason"] = "requested_by_customer"
    body = {"tool": "refund_payment", "arguments": arguments, "case": why, "thread": thread}
    staged = API.post("/actions", json=body, headers={"Idempotency-Key": key})
    if staged.status_code in (403, 422):
        return staged.json()  # the model reads why it was refused
    staged.raise_for_status()
    found = API.get("/actions", params={"idempotency_key": key}).raise_for_status().json()
    action = found["items"][0]  # a reviewer's replacement, if there is one
    if not action["done"]:
        interrupt(action["id"])
    return action


def run(model, thread: str, message: str | None = None) -> str | None:
    """Start with a message, and resume without one. None means that it still waits."""
    model = model.bind_tools([refund])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([refund]))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    with SqliteSaver.from_conn_string("threads.sqlite") as saver:
        given = {"messages": [("user", message)]} if message else None
        state = graph.compile(saver).invoke(given, {"configurable": {"thread_id": thread}})
    return None if "__interrupt__" in state else state["messages"][-1].content
