"""Two copies of one install, with the same open and recent work and different pasts."""

import time
from contextlib import ExitStack

import httpx
import psycopg
from django.conf import settings
from django.test import Client

from approvals.audit.sealing import seal
from approvals.lifecycle.sending import execution
from console.stack import schema
from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.load import posts_per_second
from tests.benchmarks.past import add_history, count_history

SHORT_PAST = 10_000
PAID_LATELY, WAITING = 300, 200
PAGES = {
    "Queue": "/",
    "Queue of done actions": "/?view=done",
    "Search by payment": "/?q=txn_past_5000",
    "Search by customer": "/?q=cus_past_500",
    "Search by amount": "/?view=all&amount=25.50",
    "Review page": "/actions/{waiting}/",
    "Insights": "/insights/",
    "Audit explorer": "/audit/",
    "Audit of one customer": "/audit/?customer=cus_past_500",
}


def measure(install):
    paid = [install.approve(install.stage()) for _ in range(PAID_LATELY)]
    for action in paid:
        execution.run(action.id)
    waiting = [install.stage() for _ in range(WAITING)][-1]
    seal()
    browser = Client()
    browser.force_login(install.person)
    session = {settings.SESSION_COOKIE_NAME: browser.cookies[settings.SESSION_COOKIE_NAME].value}
    schema.disconnect()
    pasts = (install.options.past, SHORT_PAST)
    urls = [_copy(install, f"past_{n}", paid[0].id, past) for n, past in enumerate(pasts)]
    against = f"at {pasts[0]:,} past actions, against {pasts[1]:,}"
    with ExitStack() as stack:
        ports = [stack.enter_context(install.web(DATABASE_URL=url)) for url in urls]
        client = stack.enter_context(httpx.Client(cookies=session, timeout=300))
        for name, path in PAGES.items():
            path = path.format(waiting=waiting.id)
            long, short = in_turns(20, *(_page(client, port, path) for port in ports))
            yield Ratio(f"{name} {against}", long, short, "ms", at_most=1.5)
        long, short = in_turns(20, *(_staging(install, port) for port in ports))
        yield Ratio(f"Staging {against}", long, short, "ms", at_most=1.5)


def _copy(install, name, action_id, past):
    url = install.new_database(name, template="postgres")
    with psycopg.connect(url, autocommit=True) as database:
        add_history(database, action_id, past)
        count_history(database)
        database.execute("CHECKPOINT")
    return url


def _page(client, port, path):
    def milliseconds():
        start = time.perf_counter()
        assert client.get(f"http://127.0.0.1:{port}{path}").status_code == 200, path
        return (time.perf_counter() - start) * 1000

    return milliseconds


def _staging(install, port):
    return lambda: 1000 / posts_per_second(install, port, connections=1, seconds=1)
