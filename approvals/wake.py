"""Redis only wakes workers. If a call is lost, the scheduler finds the work in PostgreSQL."""

import logging
import time
from typing import Literal

from celery import current_app
from django.db import transaction

logger = logging.getLogger(__name__)

Queue = Literal["actions", "background"]

_QUIET_SECONDS = 3
_quiet_until = 0.0


def wake(task: str, *args: str | int, queue: Queue) -> None:
    """Enqueue a task once the current transaction, if any, has committed. Never raises."""
    transaction.on_commit(lambda: _send(task, args, queue))


def _send(task: str, args: tuple[str | int, ...], queue: Queue) -> None:
    global _quiet_until
    # While Redis is down, requests should not each wait to find that out.
    if time.monotonic() < _quiet_until:
        return
    try:
        current_app.send_task(task, args, queue=queue, retry=False)
    except Exception as error:
        _quiet_until = time.monotonic() + _QUIET_SECONDS
        logger.warning("Could not wake a worker for %s: %s", task, error)
