"""The scheduler. It keeps nothing of its own, so any number may run.

Deadlines, leases and sealing need only PostgreSQL, so they go on while Redis or the workers are
down. Longer jobs go to the background workers.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import close_old_connections
from django.db.models.functions import Now

from approvals import health
from approvals.access.tokens import forget_expired_tokens
from approvals.audit.sealing import seal
from approvals.clock import database_now
from approvals.lifecycle.sweeper import sweep
from approvals.models.processes import PeriodicJob
from approvals.outbox.delivery import wake_due
from approvals.provider_health import forget_old_failures
from approvals.wake import Queue, is_backed_up, wake

logger = logging.getLogger(__name__)

BACKGROUND_JOBS = {
    "secondkey.count_refused_calls": timedelta(seconds=20),
    "secondkey.tend_exports": timedelta(seconds=30),
    "secondkey.finish_erasures": timedelta(seconds=30),
    "secondkey.copy_checkpoint": timedelta(minutes=5),
    "secondkey.verify_log": timedelta(hours=1),
    "secondkey.reconcile": timedelta(hours=1),
    "secondkey.tidy_outbox": timedelta(hours=1),
}


def run(stop: threading.Event) -> None:
    seconds_between: dict[Callable[[], object], int] = {
        sweep: 1,
        seal: 1,
        wake_due: 1,
        take_pulses: 5,
        start_background_jobs: 5,
        forget_expired_tokens: 3600,
        health.forget_the_silent: 3600,
        forget_old_failures: 3600,
    }
    next_at = dict.fromkeys(seconds_between, 0.0)
    while not stop.is_set():
        for step, seconds in seconds_between.items():
            if next_at[step] <= time.monotonic():
                next_at[step] = time.monotonic() + seconds
                _survive(step)
        stop.wait(max(0.0, min(next_at.values()) - time.monotonic()))


def take_pulses() -> None:
    """A worker's beat goes through Redis, so it shows that the whole way to it works."""
    health.beat(health.SCHEDULER)
    queues: tuple[Queue, ...] = ("actions", "background")
    for queue in queues:
        if not is_backed_up(queue):
            wake("secondkey.beat", queue, queue=queue)


def start_background_jobs() -> None:
    if is_backed_up("background"):
        return
    now = database_now()
    PeriodicJob.objects.bulk_create(
        [PeriodicJob(name=name, next_at=now) for name in BACKGROUND_JOBS], ignore_conflicts=True
    )
    due = PeriodicJob.objects.filter(name__in=BACKGROUND_JOBS, next_at__lte=Now())
    for name in list(due.values_list("name", flat=True)):
        if due.filter(name=name).update(next_at=now + BACKGROUND_JOBS[name]):
            wake(name, queue="background")


def _survive(step: Callable[[], object]) -> None:
    try:
        step()
    except Exception:
        logger.exception("The scheduler's step %s failed, and will be tried again", step.__name__)
    finally:
        close_old_connections()
