"""The hourly reconciliation and log check: the same new work, after two lengths of history."""

import time
from bisect import bisect_left, bisect_right
from contextlib import closing, contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import psycopg
from django.db import connection, connections, transaction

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
from console.stack import schema
from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.past import add_history

# Over 100, from where PostgreSQL plans a list of ids in another way.
NEW = 150
ROUNDS = 40


def measure(install):
    long, short = install.options.recent, install.options.recent // 10
    _fill(install, short)
    schema.disconnect()
    install.new_database("short_history", template="postgres")
    _fill(install, long)
    against = f"of {NEW} new refunds after {long:,} in 30 days, against {short:,}"
    with closing(_History("postgres")) as ours, closing(_History("short_history")) as baseline:
        for name, job in (("reconciliation", _reconcile), ("log check", _check)):
            taken = in_turns(ROUNDS, *(partial(it.milliseconds, job) for it in (ours, baseline)))
            yield Ratio(f"Hourly {name} {against}", *taken, "ms", at_most=1.5)


class _History:
    """A database and its provider, which stand in for the usual ones while a job is timed."""

    def __init__(self, name):
        self.database = connection.copy()
        self.database.settings_dict["NAME"] = name
        del self.database.settings_dict["OPTIONS"]["pool"]
        with self._in_use():
            self.provider = _provider()

    def milliseconds(self, job):
        # Undone, so that every round has the same work to do.
        with self._in_use(), self.provider, transaction.atomic():
            start = time.perf_counter()
            job()
            taken = time.perf_counter() - start
            transaction.set_rollback(True)
        return taken * 1000

    def close(self):
        self.database.close()

    @contextmanager
    def _in_use(self):
        usual, connections["default"] = connections["default"], self.database
        try:
            yield
        finally:
            connections["default"] = usual


def _fill(install, past):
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
