"""What looks at a whole window, in two copies of one install: a busy month and a quiet one."""

import time
from contextlib import ExitStack
from functools import partial

import httpx
import psycopg
from django.conf import settings
from django.test import Client

from approvals.audit.sealing import seal
from approvals.lifecycle.sending import execution
from console.stack import schema
from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.past import COPIES, add_history, count_history
from tests.harness.commands import eventually

QUIET_MONTH = 1000
BUDGET = """
[[budgets]]
name = "{per}, {window}"
per = "{per}"
window = "{window}"
max = {{ USD = "900000000.00", EUR = "900000000.00" }}
"""
BUDGETS = [("all", "30d"), ("all", "24h"), ("agent", "30d"), ("customer", "30d")]
PAGES = {
    "Insights": ("/insights/", "UTC"),
    "Insights in Kathmandu's time": ("/insights/", "Asia/Kathmandu"),
    "Budgets page": ("/controls/budgets/", "UTC"),
}


def _chance(name):
    """SQL for a number from 0 to 1 that is the same in every run."""
    return f"((hashtext('{name}' || n) & 65535) / 65536::float)"


def _one_of(name, *values):
    return f"(ARRAY{list(values)})[1 + floor({_chance(name)} * {len(values)})::int]"


_STAGED = "- interval '30 days' * n / %(count)s"
_STATE = _one_of("state", *["succeeded"] * 17, "rejected", "rejected", "failed")
# Copies that are all alike would share their roll-ups, and flatter them.
_VARIED = {
    "approvals_action": COPIES["approvals_action"]
    | {
        "state": _STATE,
        "reason_code": f"CASE {_STATE} WHEN 'rejected' THEN"
        f" {_one_of('why', 'duplicate', 'other')} ELSE '' END",
        "agent_id": _one_of("agent", "support-bot", "support-bot", "sales-bot", "ops-bot"),
        "currency": _one_of("currency", "USD", "USD", "EUR"),
        "queue": _one_of("queue", "", "", "", "Large"),
        "checks": "jsonb_build_array(jsonb_build_object('name', 'Delivered', 'result',"
        f" {_one_of('check', *['passed'] * 9, 'failed')}))",
        # From 7 seconds to 16 hours, and most often some minutes.
        "decided_at": f"copied.created_at {_STAGED} + interval '1 second'"
        f" * exp(2 + 3 * ({_chance('a')} + {_chance('b')} + {_chance('c')}))",
    },
    "approvals_event": COPIES["approvals_event"]
    | {
        "actor": _one_of("reviewer", *(f"analyst{number}" for number in range(5))),
        "at": f"copied.at {_STAGED} - interval '1 minute' * {_chance('at')}",
    },
}


def measure(install):
    paid = install.approve(install.stage())
    execution.run(paid.id)
    install.configure("".join(BUDGET.format(per=per, window=window) for per, window in BUDGETS))
    seal()
    browser = Client()
    browser.force_login(install.person)
    session = browser.cookies[settings.SESSION_COOKIE_NAME].value
    schema.disconnect()
    months = (install.options.recent, QUIET_MONTH)
    urls = [_copy(install, f"month_{n}", paid.id, size) for n, size in enumerate(months)]
    against = f"with {months[0]:,} actions in the window, against {months[1]:,}"
    with ExitStack() as stack:
        for url in urls:
            stack.enter_context(
                install.running("scheduler", greeting="Scheduling", DATABASE_URL=url)
            )
        ports = [stack.enter_context(install.web(DATABASE_URL=url)) for url in urls]
        eventually(lambda: all(map(_has_totals, urls)), 120)
        client = stack.enter_context(httpx.Client(timeout=300))
        for name, (path, zone) in PAGES.items():
            cookies = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={session}; zone={zone}"}
            loads = (partial(client.get, _url(port, path), headers=cookies) for port in ports)
            busy, quiet = in_turns(40, *map(_timed, loads))
            yield Ratio(f"{name} {against}", busy, quiet, "ms", at_most=1.5)
        busy, quiet = in_turns(60, *(_timed(partial(_stage, install, client, it)) for it in ports))
        yield Ratio(f"Staging under 30-day budgets {against}", busy, quiet, "ms", at_most=1.5)


def _copy(install, name, action_id, size):
    """Of each action's rows, only those that these pages and budgets read are copied."""
    url = install.new_database(name, template="postgres")
    with psycopg.connect(url, autocommit=True) as database:
        database.execute("SET session_replication_role = replica")
        database.execute(
            "DELETE FROM approvals_event WHERE action_id = %s AND type <> 'action.approval_given'",
            [action_id],
        )
        add_history(database, action_id, size, days=(0, 30), copies=_VARIED)
        count_history(database)
        database.execute("CHECKPOINT")
    return url


def _has_totals(url):
    with psycopg.connect(url) as database:
        return database.execute("SELECT FROM approvals_budgetwindow").rowcount == len(BUDGETS)


def _url(port, path):
    return f"http://127.0.0.1:{port}{path}"


def _stage(install, client, port):
    key, body = install.request()
    headers = {"Authorization": f"Bearer {install.key}", "Idempotency-Key": key}
    return client.post(_url(port, "/api/v1/actions"), json=body, headers=headers)


def _timed(request):
    def milliseconds():
        start = time.perf_counter()
        request().raise_for_status()
        return (time.perf_counter() - start) * 1000

    return milliseconds
