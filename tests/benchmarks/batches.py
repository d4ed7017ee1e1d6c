"""A batch from the agent's request to its downloaded outcome, through real processes."""

import re
import time
from contextlib import ExitStack
from typing import NamedTuple

import httpx
import psutil
from django.conf import settings
from django.test import Client

from approvals.models import Action
from approvals.models.batches import Batch
from tests.benchmarks.figures import Ratio

_MEGABYTE = 2**20
_WARM_UP_ROWS = 50
_POLICY = """
[[rules]]
name = "Large"
over = { USD = "1000" }
queue = "large"
[[rules]]
name = "Disputed"
when = "facts.disputed"
warn = "The payment is disputed."
[approver_limits.analyst]
per_action = { USD = "10000000" }
"""
# Each of these is checked against its whole window for every row.
_RUNNING_LIMITS = """per_day = { USD = "10000000" }
[[budgets]]
name = "Overall"
per = "all"
window = "24h"
max = { USD = "10000000" }
"""


class Cost(NamedTuple):
    """Milliseconds a row, and each process's peak in MB."""

    checking: float
    elapsed: float
    processor: float
    peaks: dict[str, float]


def measure(install):
    rows = install.options.rows
    small, large = _cost(install, rows // 10), _cost(install, rows)
    what = f"{rows:,} rows against {rows // 10:,}"
    yield Ratio(f"{what}, in all", large.elapsed, small.elapsed, "ms a row", at_most=1.2)
    yield Ratio(f"{what}, until checked", large.checking, small.checking, "ms a row", at_most=1.2)
    yield Ratio(f"{what}, processor", large.processor, small.processor, "ms a row", at_most=1.2)
    for name, peak in large.peaks.items():
        yield Ratio(f"{what}, peak of {name}", peak, small.peaks[name], "MB", at_most=1.2)


def _cost(install, rows):
    """On an empty database and new processes, so that neither size inherits from the other."""
    install.reset()
    install.configure(_POLICY + (_RUNNING_LIMITS if install.options.running_limits else ""))
    with ExitStack() as stack:
        before = set(psutil.Process().children())
        port = stack.enter_context(install.web())
        (web,) = set(psutil.Process().children()) - before
        started = {
            "the actions worker": install.worker(),
            "the background worker": install.running(
                "worker", "--queue", "background", greeting="Serving"
            ),
            "the scheduler": install.running("scheduler", greeting="Scheduling"),
        }
        processes = {
            name: psutil.Process(stack.enter_context(running).process.pid)
            for name, running in started.items()
        }
        meter = _Meter(processes | {"the web server": web}, psutil.Process(install.postgres.pid))
        client = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300))
        _pay(install, client, _WARM_UP_ROWS, meter)
        began, used = time.monotonic(), meter.processor_seconds()
        checked_at = _pay(install, client, rows, meter)
        seconds = checked_at - began, time.monotonic() - began, meter.processor_seconds() - used
    return Cost(*(1000 * each / rows for each in seconds), meter.peaks)


def _pay(install, client, rows, meter):
    """Gives the moment at which it was checked."""
    requests = [install.request() for _ in range(rows)]
    items = [{"idempotency_key": key, "arguments": body["arguments"]} for key, body in requests]
    key, first = requests[0]
    reply = client.post(
        "/api/v1/batches",
        json={"tool": first["tool"], "case": first["case"], "items": items},
        headers={"Authorization": f"Bearer {install.key}", "Idempotency-Key": key},
    )
    id = reply.raise_for_status().json()["id"]
    meter.until(Batch.objects.filter(id=id, checked_at__isnull=False))
    checked_at = time.monotonic()
    _sign_in(client, install.person)
    page = client.get(f"/batches/{id}/").raise_for_status().text
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
    assert client.post(f"/batches/{id}/", data=form | {"decision": "approve"}).is_redirect
    meter.until(Batch.objects.filter(id=id, finished_at__isnull=False))
    _sign_in(client, install.person)
    client.get(f"/batches/{id}/outcome/", params={"format": "xlsx"}).raise_for_status()
    meter.note_memory()
    assert len(install.arrivals(0)) == rows
    assert Action.objects.filter(batch=id, state="succeeded").count() == rows
    return checked_at


def _sign_in(client, person):
    """Anew after each wait, which on a slow machine outlasts an idle session."""
    session = Client()
    session.force_login(person)
    name = settings.SESSION_COOKIE_NAME
    client.cookies = {name: session.cookies[name].value}


class _Meter:
    def __init__(self, processes, postgres):
        self.processes, self.postgres = processes, postgres
        self.peaks = dict.fromkeys(processes, 0.0)

    def until(self, rows):
        while not rows.exists():
            self.note_memory()
            time.sleep(0.25)

    def note_memory(self):
        for name, process in self.processes.items():
            self.peaks[name] = max(self.peaks[name], process.memory_info().rss / _MEGABYTE)

    def processor_seconds(self):
        """PostgreSQL's too. Its first process is credited with the connections that have ended."""
        seconds = sum(sum(each.cpu_times()[:4]) for each in self.processes.values())
        for process in [self.postgres, *self.postgres.children()]:
            try:
                seconds += sum(process.cpu_times()[:4])
            except psutil.NoSuchProcess:
                continue
        return seconds
