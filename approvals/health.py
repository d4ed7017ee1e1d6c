"""Whether workers and schedulers are alive, as seen from any machine."""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta

from django.db.models.functions import Now

from approvals.clock import database_now
from approvals.models.processes import Heartbeat

SCHEDULER = "scheduler"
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


def status() -> Health:
    alive = list(
        Heartbeat.objects.filter(seen_at__gt=Now() - SILENT_AFTER).order_by("kind", "name")
    )
    return Health(
        workers=[heard for heard in alive if heard.kind != SCHEDULER],
        schedulers=[heard for heard in alive if heard.kind == SCHEDULER],
    )


def beat(kind: str) -> None:
    Heartbeat.objects.bulk_create(
        [
            Heartbeat(
                kind=kind, name=f"{socket.gethostname()}:{os.getpid()}", seen_at=database_now()
            )
        ],
        update_conflicts=True,
        unique_fields=["kind", "name"],
        update_fields=["seen_at"],
    )


def forget_the_silent() -> None:
    Heartbeat.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
