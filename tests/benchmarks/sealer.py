"""How fast the one sealer can go: with a backlog, and with one event waiting each time."""

import time
from statistics import median

from approvals.audit.record import record
from approvals.audit.sealing import seal
from approvals.models.trips import few_trips
from approvals.values.actors import WORKER

BACKLOG = 10_000


def measure(install):
    action = install.stage()
    seal()

    def seconds_to_seal(events):
        with few_trips():
            for number in range(events):
                detail = {"attempt": number, "digest": action.digest, "pinned": action.pinned}
                record("action.sent", actor=WORKER, action=action, detail=detail)
        start = time.perf_counter()
        assert seal() == events
        return time.perf_counter() - start

    one = median(seconds_to_seal(1) for _ in range(500))
    backlog = median(seconds_to_seal(BACKLOG) for _ in range(3))
    yield f"The sealer: {1 / one:.0f} checkpoints a second, of one event each"
    yield f"The sealer: {BACKLOG / backlog:.0f} events a second, of a backlog"
