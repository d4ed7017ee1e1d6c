"""Redis only wakes workers. If a call is lost, the scheduler finds the work in PostgreSQL."""

import logging
import time
from functools import cache
from typing import Literal

from celery import current_app
from django.conf import settings
from django.db import transaction
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

logger = logging.getLogger(__name__)

Queue = Literal["actions", "background"]

_BACKED_UP = 1000
_QUIET_SECONDS = 3
_quiet_until = 0.0


def wake(task: str, *args: str | int, queue: Queue) -> None:
    """Enqueue a task once the current transaction, if any, has committed. Never raises."""
    transaction.on_commit(lambda: _send(task, args, queue))


def is_backed_up(queue: Queue) -> bool:
    """True while no worker is taking messages, when more of them would only fill Redis."""
    try:
        return int(redis_client().llen(queue)) > _BACKED_UP
    except RedisError:
        return True


def redis_takes_writes() -> bool:
    """A Redis that is full or read-only still answers a ping."""
    try:
        return bool(redis_client().set("secondkey:probe", 1, ex=1))
    except RedisError:
        return False


@cache
def redis_client() -> Redis:
    """For counts that may be lost. It gives up quickly."""
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1)
    )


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
