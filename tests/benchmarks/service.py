"""Stage, approve and execute in one thread, beside two libraries that do the same job."""

import time
from contextlib import ExitStack
from itertools import count
from typing import TypedDict
from unittest.mock import patch

import ctrlrun
from ctrlrun.postgres import PostgresStateStore
from django.db import connection
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from approvals.connectors.protocol import Checked, Outcome
from approvals.lifecycle import transitions
from approvals.lifecycle.sending import execution
from approvals.providers import calling
from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.provider import facts_of

EACH_ROUND = 100
_POLICY = """
schema: ctrlrun.policy/v2
actions:
  refund:
    effect: "refund:{payment}"
    rules:
      - decision: approve
"""

_numbers = count()


class Refund(TypedDict):
    payment: str
    amount: int


class NoOp:
    """The connector. It also counts the effects of the two libraries."""

    effects = 0

    def check(self, call):
        return Checked(**facts_of(call.arguments["transaction_id"]))

    def lookup(self, call):
        return None

    def execute(self, call=None):
        self.effects += 1
        return Outcome("succeeded", reference=f"rf_{self.effects}")


def measure(install):
    provider = NoOp()
    graphs, controls = (install.new_database(name) for name in ("langgraph", "ctrlrun"))
    with ExitStack() as stack:
        stack.enter_context(patch.object(calling, "connect", lambda _: provider))
        # The same thread executes, as it does for the other two.
        stack.enter_context(patch.object(transitions, "wake", lambda *_, **__: None))
        cycles = (
            lambda: execution.run(install.approve(install.stage()).id),
            _langgraph(stack.enter_context(PostgresSaver.from_conn_string(graphs)), provider),
            _ctrlrun(PostgresStateStore(controls), provider),
        )
        ours, *rivals = in_turns(5, *(_timed(cycle, provider) for cycle in cycles))
        spent = _where_the_time_goes(cycles[0])
    yield f"LangGraph: {rivals[0]:.1f} a second. CTRLRun: {rivals[1]:.1f} a second."
    yield Ratio("Stage, approve, execute, against the faster", ours, max(rivals), "a second", 0.7)
    yield spent


def _where_the_time_goes(cycle):
    trips = []

    def count(execute, sql, *rest):
        trips.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(count):
        cycle()
    # Every commit rides on one of these trips, and every BEGIN too.
    commits = sum(sql.endswith("COMMIT") for sql in trips)
    start, processor = time.perf_counter(), time.process_time()
    for _ in range(EACH_ROUND):
        cycle()
    whole = (time.perf_counter() - start) * 1000 / EACH_ROUND
    python = (time.process_time() - processor) * 1000 / EACH_ROUND
    return (
        f"One cycle: {len(trips)} round trips in {commits} transactions, "
        f"{python:.0f} ms in Python and {whole - python:.0f} ms waiting for PostgreSQL."
    )


def _timed(cycle, provider):
    def per_second():
        effects, start = provider.effects, time.perf_counter()
        for _ in range(EACH_ROUND):
            cycle()
        seconds = time.perf_counter() - start
        assert provider.effects == effects + EACH_ROUND
        return EACH_ROUND / seconds

    return per_second


def _langgraph(saver, provider):
    def refund(state):
        if interrupt(state):
            provider.execute()

    saver.setup()
    builder = StateGraph(Refund).add_node("refund", refund)
    graph = builder.add_edge(START, "refund").add_edge("refund", END).compile(checkpointer=saver)

    def cycle():
        payment = f"txn_{next(_numbers)}"
        thread = {"configurable": {"thread_id": payment}}
        graph.invoke({"payment": payment, "amount": 2550}, thread, durability="sync")
        graph.invoke(Command(resume=True), thread, durability="sync")

    return cycle


def _ctrlrun(store, provider):
    control = ctrlrun.Control(ctrlrun.Policy.from_yaml(_POLICY), store)

    @ctrlrun.protect("refund", effect="refund:{payment}", control=control)
    def refund(payment: str, amount: int):
        provider.execute()

    def cycle():
        arguments = {"payment": f"txn_{next(_numbers)}", "amount": 2550}
        with ctrlrun.context(agent="support-bot"):
            try:
                refund(**arguments)
            except ctrlrun.ApprovalRequired as pending:
                store.grant_approval(pending.request_id, "analyst")
                with ctrlrun.with_approval(pending.request_id):
                    refund(**arguments)

    return cycle
