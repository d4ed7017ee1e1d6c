"""The hourly reconciliation and log check: the same new work, after two lengths of history."""

import time
from bisect import bisect_left, bisect_right
from statistics import median
from types import SimpleNamespace
from unittest.mock import patch

import psycopg
from django.db import connection, transaction

from approvals.audit.findings import Verdict
from approvals.audit.hourly import check_hourly
from approvals.audit.progress import Progress, keep_result
from approvals.audit.sealing import BATCH, open_log, seal, sealing_lock
from approvals.audit.snapshot import batches
from approvals.connectors.protocol import ProviderEffect
from approvals.lifecycle.sending import execution
from approvals.models import Action, Event
from approvals.models.audit import LogCheck
from approvals.providers import calling
from approvals.reconciliation.runs import reconcile, reconcile_hourly
from approvals.values.actors import SHELL
from tests.benchmarks.figures import Ratio
from tests.benchmarks.past import add_history

NEW = 100
ROUNDS = 9


def measure(install):
    pasts = (install.options.recent, install.options.recent // 10)
    long, short = (_after(install, past) for past in pasts)
    against = f"of {NEW} new refunds after {pasts[0]:,} in 30 days, against {pasts[1]:,}"
    for job in long:
        yield Ratio(f"Hourly {job} {against}", long[job], short[job], "ms", at_most=1.5)


def _after(install, past):
    install.reset()
    first = _pay(install)
    with psycopg.connect(install.folder.database_url, autocommit=True) as database:
        add_history(database, first.id, past, days=(1 / 24, 30))
    _seal_history()
    # Copies would fail a full check, so its passing is written down in its place.
    keep_result(LogCheck.Kind.VERIFY, Verdict(), Progress.now(), SHELL)
    with _provider():
        reconcile(by=SHELL)
    for _ in range(NEW):
        _pay(install)
    seal()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    with _provider():
        return {"reconciliation": _milliseconds(_reconcile), "log check": _milliseconds(_check)}


def _pay(install):
    action = install.approve(install.stage())
    execution.run(action.id)
    return action


def _seal_history():
    seal()
    copies = Event.objects.filter(leaf=None).order_by("id").values_list("id", "canonical")
    for batch in batches(copies.iterator(BATCH), BATCH):
        with sealing_lock():
            open_log().append(batch)


def _provider():
    """It answers at once, with what it has in the period."""
    paid = Action.objects.order_by("first_sent_at")
    columns = ("reference", "id", "target", "amount", "currency", "state")
    effects = [ProviderEffect(*row) for row in paid.values_list(*columns)]
    times = list(paid.values_list("first_sent_at", flat=True))

    def listed(tool, since, until):
        return effects[bisect_left(times, since) : bisect_right(times, until)]

    return patch.object(calling, "connect", lambda _: SimpleNamespace(effects=listed))


def _reconcile():
    (run,) = reconcile_hourly()
    assert run.hourly
    assert (run.listed, run.unexplained) == (NEW + 1, 0)


def _check():
    check = check_hourly()
    assert (check.kind, check.passed) == (LogCheck.Kind.HOURLY, True), check.message


def _milliseconds(job):
    def once():
        # Undone, so that every round has the same work to do.
        with transaction.atomic():
            start = time.perf_counter()
            job()
            taken = time.perf_counter() - start
            transaction.set_rollback(True)
        return taken * 1000

    return median(once() for _ in range(ROUNDS))
