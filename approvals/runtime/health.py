"""Whether workers, schedulers and Redis are alive, as seen from any machine."""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta

from django.db.models.functions import Now

from approvals.models.processes import Heartbeat
from approvals.runtime.clock import database_now
from approvals.runtime.wake import Queue, is_backed_up, redis_takes_writes, wake

SCHEDULER = "scheduler"
PULSE_SECONDS = 5
SILENT_AFTER = timedelta(seconds=45)


@dataclass(frozen=True)
class Health:
    """Only the processes that were heard from lately."""

    workers: list[Heartbeat]
    schedulers: list[Heartbeat]

    @property
    def workers_down(self) -> bool:
        return all(worker.kind != "actions" for worker in self.workers)

    @property
    def background_down(self) -> bool:
        return all(worker.kind != "background" for worker in self.workers)

    @property
    def scheduler_down(self) -> bool:
        return not self.schedulers

    @property
    def processes(self) -> list[Heartbeat]:
        return self.workers + self.schedulers

    @property
    def redis_down(self) -> bool:
        return not all(process.reaches_redis for process in self.processes)

    @property
    def deliveries_wait(self) -> bool:
        """The scheduler finds a message, and wakes a background worker through Redis."""
        return self.scheduler_down or self.redis_down or self.background_down

    @property
    def anything_down(self) -> bool:
        return self.workers_down or self.deliveries_wait


def status() -> Health:
    alive = list(
        Heartbeat.objects.filter(seen_at__gt=Now() - SILENT_AFTER).order_by("kind", "name")
    )
    return Health(
        workers=[heard for heard in alive if heard.kind != SCHEDULER],
        schedulers=[heard for heard in alive if heard.kind == SCHEDULER],
    )


def take_pulse(queue: Queue) -> None:
    """A worker's beat goes through its queue, which shows that it takes work.

    Without Redis the worker says so itself, or it would seem to be the part that is down.
    """
    if not redis_takes_writes():
        beat(queue)
    elif not is_backed_up(queue):
        wake("secondkey.beat", queue, queue=queue)


def beat(kind: str) -> None:
    heartbeat = Heartbeat(
        kind=kind,
        name=f"{socket.gethostname()}:{os.getpid()}",
        reaches_redis=redis_takes_writes(),
        seen_at=database_now(),
    )
    Heartbeat.objects.bulk_create(
        [heartbeat],
        update_conflicts=True,
        unique_fields=["kind", "name"],
        update_fields=["seen_at", "reaches_redis"],
    )


def forget_the_silent() -> None:
    Heartbeat.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
