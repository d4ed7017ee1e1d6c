"""Secondkey, and two libraries that do the same job, each behind the same three steps."""

import secrets
from contextlib import ExitStack, contextmanager
from typing import TypedDict
from unittest.mock import patch

import ctrlrun
from ctrlrun.postgres import PostgresStateStore
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from approvals.access.tokens import authenticate
from approvals.connectors.protocol import Checked, Outcome
from approvals.lifecycle import transitions
from approvals.lifecycle.asking import staging
from approvals.lifecycle.deciding import approving
from approvals.lifecycle.sending import execution
from approvals.models import User
from approvals.providers import calling
from tests.benchmarks.install import refund_of
from tests.benchmarks.provider import facts_of

_POLICY = """
schema: ctrlrun.policy/v2
actions:
  refund:
    effect: "refund:{payment}"
    rules:
      - decision: approve
"""


class NoOp:
    """The connector. It also counts the effects of the two libraries."""

    def __init__(self):
        self.effects = []

    def check(self, call):
        return Checked(**facts_of(call.arguments["transaction_id"]))

    def lookup(self, call):
        return None

    def execute(self, call=None):
        self.effects.append(reference := f"rf_{secrets.token_hex(8)}")
        return Outcome("succeeded", reference=reference)


@contextmanager
def no_op_provider():
    provider = NoOp()
    with (
        patch.object(calling, "connect", lambda _: provider),
        # The caller executes, as it does for the other two.
        patch.object(transitions, "wake", lambda *_, **__: None),
    ):
        yield provider


def new_payment():
    return f"txn_{secrets.token_hex(8)}"


class Side(ExitStack):
    def cycle(self):
        self.execute(self.approve(self.stage()))


class Secondkey(Side):
    def __init__(self, key, provider):
        super().__init__()
        self.caller, self.person = authenticate(key), User.objects.get(username="analyst")

    def stage(self):
        payment = new_payment()
        return staging.stage(self.caller, idempotency_key=payment, **refund_of(payment))[0]

    def approve(self, action):
        return approving.approve(action.id, by=self.person, digest=action.digest)

    def execute(self, action):
        execution.run_or_put_off(action.id)


class Refund(TypedDict):
    payment: str
    amount: int


class LangGraph(Side):
    def __init__(self, database, provider):
        super().__init__()

        def refund(state):
            if interrupt(state):
                provider.execute()

        saver = self.enter_context(PostgresSaver.from_conn_string(database))
        saver.setup()
        graph = StateGraph(Refund).add_node("refund", refund)
        graph.add_edge(START, "refund").add_edge("refund", END)
        self.graph = graph.compile(checkpointer=saver)

    def stage(self):
        payment = new_payment()
        thread = {"configurable": {"thread_id": payment}}
        self.graph.invoke({"payment": payment, "amount": 2550}, thread, durability="sync")
        return thread

    def approve(self, thread):
        """It stores no approval apart from the step that acts on it."""
        return thread

    def execute(self, thread):
        self.graph.invoke(Command(resume=True), thread, durability="sync")


class CTRLRun(Side):
    def __init__(self, database, provider):
        super().__init__()
        self.store = PostgresStateStore(database)
        self.callback(self.store.close)
        control = ctrlrun.Control(ctrlrun.Policy.from_yaml(_POLICY), self.store)

        @ctrlrun.protect("refund", effect="refund:{payment}", control=control)
        def refund(payment: str, amount: int):
            provider.execute()

        self.refund = refund

    def stage(self):
        payment = new_payment()
        try:
            with ctrlrun.context(agent="support-bot"):
                self.refund(payment=payment, amount=2550)
        except ctrlrun.ApprovalRequired as pending:
            return pending.request_id, payment
        raise AssertionError("it asked for no approval")

    def approve(self, request):
        self.store.grant_approval(request[0], "analyst")
        return request

    def execute(self, request):
        with ctrlrun.context(agent="support-bot"), ctrlrun.with_approval(request[0]):
            self.refund(payment=request[1], amount=2550)


def addresses(install, prefix):
    """What each side is made with: Secondkey's key, or a database of the library's own."""
    databases = {
        side: install.new_database(f"{prefix}_{side.__name__.lower()}")
        for side in (LangGraph, CTRLRun)
    }
    return {Secondkey: install.key, **databases}
