"""Getting due messages to workers. Redis only nudges: the rows say what is to be done."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta

from django.db import connection
from django.db.models import Q
from django.db.models.functions import Now

from approvals.config.active import active
from approvals.models.outbox import Receiver
from approvals.outbox import receivers
from approvals.outbox.receivers import MAX_RECEIVERS_AT_ONCE
from approvals.outbox.sending import serve
from approvals.runtime.wake import wake

WAKE_AGAIN_AFTER = timedelta(seconds=5)
# A turn takes no new work after this long, so that a worker can shut down.
TURN_SECONDS = 10
POLL_SECONDS = 0.25

logger = logging.getLogger(__name__)

# A turn lasts only while it serves a receiver, so there are never many more turns than those.
_turns = ThreadPoolExecutor(MAX_RECEIVERS_AT_ONCE, "outbox-turn")


def wake_due() -> None:
    """Any number of schedulers may call this. Only the one whose update counts wakes a worker."""
    _enrol()
    not_woken = Q(woken_at=None) | Q(woken_at__lte=Now() - WAKE_AGAIN_AFTER)
    if receivers.ready().filter(not_woken).update(woken_at=Now()):
        wake("secondkey.deliver", queue="background")


def start_turn() -> None:
    """Deliver off the worker's own few threads, which receivers that hang would otherwise fill."""
    _turns.submit(_turn)


def finish_turns() -> None:
    """Wait for the messages that are on their way, before the process ends."""
    _turns.shutdown()


def deliver_due() -> None:
    """One turn. Each receiver gets a thread, so slow ones hold up no other."""
    _enrol()
    ends = time.monotonic() + TURN_SECONDS
    running: set[Future[None]] = set()
    with ThreadPoolExecutor(MAX_RECEIVERS_AT_ONCE, "outbox") as threads:
        while time.monotonic() < ends:
            room = MAX_RECEIVERS_AT_ONCE - len(running)
            for key in receivers.ready().values_list("key", flat=True)[:room]:
                if receiver := receivers.lease_receiver(key):
                    running.add(threads.submit(_serve_in_thread, receiver, ends))
            connection.close()
            if not running:
                break
            done, running = wait(running, POLL_SECONDS)
            for future in done:
                future.result()
        for future in running:
            future.result()


def _turn() -> None:
    try:
        deliver_due()
    except Exception:
        logger.exception("Could not deliver what is due. The scheduler will ask again.")
    finally:
        connection.close()


def _serve_in_thread(receiver: Receiver, ends: float) -> None:
    try:
        serve(receiver, ends)
    finally:
        connection.close()


def _enrol() -> None:
    """Give each configured receiver its row."""
    if keys := set(receivers.configured(active())):
        missing = keys - set(Receiver.objects.values_list("key", flat=True))
        Receiver.objects.bulk_create(
            [Receiver(key=key) for key in sorted(missing)], ignore_conflicts=True
        )
