"""What reads a whole window, when that window is full. These have no target."""

import time
from statistics import median
from types import SimpleNamespace
from unittest.mock import patch

import psycopg
from django.test import Client

from approvals.connectors.protocol import ProviderEffect
from approvals.lifecycle.sending import execution
from approvals.models import Action
from approvals.providers import calling
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from tests.benchmarks.past import add_history

BUDGET = """
[[budgets]]
name = "{per}, {window}"
per = "{per}"
window = "{window}"
max = {{ USD = "900000000.00" }}
"""
BUDGETS = [("customer", "30d"), ("all", "24h"), ("all", "30d")]


def measure(install):
    paid = install.approve(install.stage())
    execution.run(paid.id)
    with psycopg.connect(install.folder.database_url, autocommit=True) as database:
        add_history(database, paid.id, install.options.recent, days=(0, 30))
    yield f"With {install.options.recent:,} refunds paid in the last 30 days:"
    yield f"  Reconciliation, without the provider's time: {_reconciliation() / 1000:.1f} s"
    yield f"  Staging with no budget: {_milliseconds(install.stage, 30):.0f} ms"
    budgets = [BUDGET.format(per=per, window=window) for per, window in BUDGETS]
    for (per, window), budget in zip(BUDGETS, budgets, strict=True):
        install.configure(budget)
        yield f'  Staging under per = "{per}", {window}: {_milliseconds(install.stage, 30):.0f} ms'
    install.configure("".join(budgets))
    yield f"  Budgets page: {_page(install, '/controls/budgets/'):.0f} ms"
    yield f"  Insights: {_page(install, '/insights/'):.0f} ms"


def _milliseconds(job, rounds):
    def once():
        start = time.perf_counter()
        job()
        return (time.perf_counter() - start) * 1000

    return median(once() for _ in range(rounds))


def _page(install, path):
    browser = Client(headers={"Host": "127.0.0.1"})
    browser.force_login(install.person)

    def load():
        assert browser.get(path).status_code == 200

    return _milliseconds(load, 5)


def _reconciliation():
    rows = Action.objects.values_list("reference", "id", "target", "amount", "currency", "state")
    effects = [ProviderEffect(*row) for row in rows]

    def compare():
        (run,) = reconcile(by=SHELL)
        assert (run.listed, run.unexplained) == (len(effects), 0)

    provider = SimpleNamespace(effects=lambda *_: effects)
    with patch.object(calling, "connect", lambda _: provider):
        return _milliseconds(compare, 1)
