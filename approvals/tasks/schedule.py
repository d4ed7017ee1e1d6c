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

from approvals.access.oauth_clients import tidy_connections
from approvals.access.sent_forms import forget_old_forms
from approvals.access.tokens import forget_expired_tokens
from approvals.audit.sealing import seal
from approvals.batches.tending import wake_batches
from approvals.batches.uploads import remove_expired_uploads
from approvals.config.active import active
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models.processes import PeriodicJob
from approvals.outbox.delivery import wake_due
from approvals.providers.provider_health import forget_old_failures
from approvals.rollups.approver_totals import merge_approver_totals
from approvals.rollups.budget_totals import update_budget_totals
from approvals.runtime import health
from approvals.runtime.clock import database_now
from approvals.runtime.wake import Queue, is_backed_up, wake

logger = logging.getLogger(__name__)

BACKGROUND_JOBS = {
    "secondkey.count_refused_calls": timedelta(seconds=20),
    "secondkey.update_tallies": timedelta(seconds=20),
    "secondkey.tend_exports": timedelta(seconds=30),
    "secondkey.finish_erasures": timedelta(seconds=30),
    "secondkey.watch_upstreams": timedelta(seconds=30),
    "secondkey.copy_checkpoint": timedelta(minutes=5),
    "secondkey.verify_log": timedelta(hours=1),
    "secondkey.reconcile": timedelta(hours=1),
    "secondkey.erase_due": timedelta(days=1),
    "secondkey.tidy_outbox": timedelta(hours=1),
}


def run(stop: threading.Event) -> None:
    def beat() -> None:
        health.beat(health.SCHEDULER)

    _repeat(
        {
            sweep: 1,
            seal: 1,
            wake_due: 1,
            wake_batches: 1,
            update_budget_totals: 1,
            merge_approver_totals: 2,
            beat: health.PULSE_SECONDS,
            start_background_jobs: 5,
            forget_old_forms: 60,
            remove_expired_uploads: 60,
            forget_expired_tokens: 3600,
            tidy_connections: 3600,
            health.forget_the_silent: 3600,
            forget_old_failures: 3600,
        },
        stop,
    )


def run_pulse(queue: Queue, stop: threading.Event) -> None:
    """Each worker takes its own pulse, so that it is heard from while no scheduler runs."""

    def pulse() -> None:
        health.take_pulse(queue)

    # Even an idle worker reads the configuration, which closes connectors that have left it.
    _repeat({pulse: health.PULSE_SECONDS, active: 30}, stop)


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


def _repeat(seconds_between: dict[Callable[[], object], int], stop: threading.Event) -> None:
    next_at = dict.fromkeys(seconds_between, 0.0)
    while not stop.is_set():
        for step, seconds in seconds_between.items():
            if next_at[step] <= time.monotonic():
                next_at[step] = time.monotonic() + seconds
                _survive(step)
        stop.wait(max(0.0, min(next_at.values()) - time.monotonic()))


def _survive(step: Callable[[], object]) -> None:
    try:
        step()
    except Exception:
        logger.exception("The step %s failed, and will be tried again", step.__name__)
    finally:
        close_old_connections()
