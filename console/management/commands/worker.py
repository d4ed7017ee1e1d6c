import logging
import os
import socket
import threading
import warnings
from enum import StrEnum
from typing import Annotated

from celery.exceptions import CPendingDeprecationWarning
from django.conf import settings
from typer import Option

from approvals.outbox import delivery
from approvals.tasks import schedule
from console.management.base import CommandWithoutPages
from console.site.celery import app
from console.stack.supervisor import Supervisor, start_workers

logger = logging.getLogger(__name__)


class Queue(StrEnum):
    ACTIONS = "actions"
    BACKGROUND = "background"


class Command(CommandWithoutPages):
    help = "Carry out approved actions and background jobs. Run as many as you need."

    def handle(
        self,
        queue: Annotated[
            Queue | None,
            Option(help="Serve one queue. Otherwise each gets a process of its own."),
        ] = None,
        concurrency: Annotated[
            int | None,
            Option(min=1, max=256, help="Calls at once to each connector. The default is 4."),
        ] = None,
    ) -> None:
        settings.WORKER_CONCURRENCY = concurrency = concurrency or settings.WORKER_CONCURRENCY
        if queue is None:
            with Supervisor() as supervisor:
                start_workers(supervisor, "--concurrency", str(concurrency))
                supervisor.keep_running()
        # A slow connector fills only its own share of the threads.
        threads = 4 * concurrency + 4 if queue is Queue.ACTIONS else max(concurrency, 4)
        warnings.filterwarnings("ignore", "You're running the worker with superuser")
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        worker = app.Worker(
            hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
            queues=[queue.value],
            pool_cls="threads",
            concurrency=threads,
            quiet=True,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        logger.info("Serving the %s queue", queue)
        stop = threading.Event()
        threading.Thread(target=schedule.run_pulse, args=(queue.value, stop), daemon=True).start()
        worker.start()
        stop.set()
        delivery.finish_turns()
        raise SystemExit(worker.exitcode)
