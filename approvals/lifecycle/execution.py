"""Do whatever is due for an action. Any number of workers may try at once."""

import random
import threading
import time
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from approvals.clock import database_now
from approvals.errors import Busy
from approvals.lifecycle import recovery
from approvals.lifecycle.attempts import carry_out
from approvals.lifecycle.claims import claim
from approvals.lifecycle.outcomes import next_look
from approvals.models import Action
from approvals.states import State
from approvals.wake import wake

# How long an action that a person settled as not done is still looked for.
_WATCH_SETTLED = timedelta(days=3)
# A task ends after this long, so that a worker can shut down.
_TURN_SECONDS = 3

_lanes: defaultdict[str, threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(settings.WORKER_CONCURRENCY)
)


def run(action_id: str) -> None:
    columns = ("state", "attempt_count", "config", "due_at", "first_sent_at", "created_at")
    due = due_actions().only(
        *columns, "agent", "customer", "tool", "amount", "currency", "exponent"
    )
    seen = due.filter(id=action_id).first()
    if seen is None:
        return
    if seen.state == State.EXECUTING:
        recovery.lapse(action_id)
        return
    if seen.state != State.APPROVED:
        seen = _look_again(seen)
    if seen and (claimed := claim(seen)):
        carry_out(claimed)


def work(action_id: str, connector: str) -> None:
    """Run an action and then its connector's backlog, unless that connector's lane is full.

    No thread ever waits for a lane, so a slow provider cannot hold up the others. What finds its
    lane full stays due, and whoever is in the lane or the sweeper comes back for it.
    """
    lane = _lanes[connector]
    if not lane.acquire(blocking=False):
        return
    turn_ends = time.monotonic() + _TURN_SECONDS
    try:
        next_id: str | None = action_id
        while next_id and time.monotonic() < turn_ends:
            run(next_id)
            next_id = _next_due(connector)
    finally:
        lane.release()
    if next_id:
        wake("secondkey.run", next_id, connector, queue="actions")


def due_actions() -> QuerySet[Action]:
    paused = Q(state=State.APPROVED, paused_at__isnull=False)
    return Action.objects.filter(due_at__lte=Now()).exclude(paused)


def _next_due(connector: str) -> str | None:
    oldest = due_actions().filter(connector=connector).order_by("due_at")
    # One of the oldest few, so that workers seldom go for the same one.
    ids = list(oldest.values_list("id", flat=True)[:16])
    return random.choice(ids) if ids else None


def _look_again(seen: Action) -> Action | None:
    """Gives the action if it may need sending again."""
    now = database_now()
    watched_enough = seen.done and now - (seen.first_sent_at or now) > _WATCH_SETTLED
    # Scheduling the next look first also picks one worker for this one.
    ours = Action.objects.filter(id=seen.id, state=seen.state, due_at=seen.due_at).update(
        due_at=None if watched_enough else next_look(seen, now)
    )
    with suppress(Busy):
        return recovery.is_absent(seen.id) if ours else None
    return None
