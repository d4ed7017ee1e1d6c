"""Do whatever is due for an action. Any number of workers may try at once."""

import logging
import random
import threading
import time
from collections import defaultdict
from datetime import timedelta

from django.conf import settings
from django.db import OperationalError
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from approvals.lifecycle.sending import recovery
from approvals.lifecycle.sending.attempts import carry_out
from approvals.lifecycle.sending.leases import take_lease, take_leases
from approvals.lifecycle.sending.outcomes import next_look
from approvals.models import Action
from approvals.models.statements import ModelQuery, Query
from approvals.runtime.clock import database_now
from approvals.runtime.together import Together
from approvals.runtime.wake import wake
from approvals.values.errors import Busy
from approvals.values.states import State

logger = logging.getLogger(__name__)

_AFTER_A_CRASH = timedelta(seconds=30)
# How long an action that a person settled as not done is still looked for.
_WATCH_SETTLED = timedelta(days=3)
# A task ends after this long, so that a worker can shut down.
_TURN_SECONDS = 3

_ENOUGH_TO_LEASE = (
    *("state", "attempt_count", "due_at", "first_sent_at", "created_at", "finished_at", "error"),
    *("config", "agent", "customer", "tool", "amount", "currency", "exponent", "effect", "undo_of"),
    *("target", "fingerprint", "batch", "approvals_needed", "incoming"),
)
# As `due_actions`.
_DUE = "due_at <= statement_timestamp() AND NOT (state = 'approved' AND paused_at IS NOT NULL)"
_IF_DUE = ModelQuery(Action, f"WHERE id = $1 AND {_DUE}", only=_ENOUGH_TO_LEASE)
_OLDEST_DUE = Query(
    f"SELECT id FROM approvals_action WHERE connector = $1 AND {_DUE} ORDER BY due_at LIMIT 16"
)

_lanes: defaultdict[str, threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(settings.WORKER_CONCURRENCY)
)


# What this process's threads are running, so that they do not go for the same action.
_in_hand: set[str] = set()
_claim = Together(take_leases, take_lease)


def run(action_id: str, *, together: bool = False) -> None:
    """With `together`, it shares transactions with what other threads run that way."""
    seen = _IF_DUE(action_id).first
    if seen is None:
        return
    if seen.state == State.EXECUTING:
        recovery.lapse(action_id)
        return
    if seen.state != State.APPROVED:
        seen = _look_again(seen)
    if seen and (lease := _claim(seen.id, seen) if together else take_lease(seen)):
        carry_out(lease, together=together)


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
            run_or_put_off(next_id)
            next_id = _next_due(connector)
    finally:
        lane.release()
    if next_id:
        wake("secondkey.run", next_id, connector, queue="actions")


def look_soon(action_id: str) -> str | None:
    """Make a fresh read due, as when a provider's webhook hints at news. Gives its connector."""
    gone_out = Action.objects.filter(id=action_id, state__in=recovery.MAY_HAVE_GONE_OUT)
    gone_out.update(due_at=Now())
    return gone_out.values_list("connector", flat=True).first()


def due_actions() -> QuerySet[Action]:
    paused = Q(state=State.APPROVED, paused_at__isnull=False)
    return Action.objects.filter(due_at__lte=Now()).exclude(paused)


def run_or_put_off(action_id: str) -> None:
    _in_hand.add(action_id)
    try:
        run(action_id, together=True)
    except OperationalError:
        raise
    except Exception:
        # Left due, it would stay at the head of its connector's line.
        logger.exception("Could not run %s", action_id)
        still_due = due_actions().filter(id=action_id).exclude(state=State.EXECUTING)
        still_due.update(due_at=Now() + _AFTER_A_CRASH)
    finally:
        _in_hand.discard(action_id)


def _next_due(connector: str) -> str | None:
    # One of the oldest few, so that workers seldom go for the same one.
    oldest = [id for (id,) in _OLDEST_DUE(connector).rows if id not in _in_hand]
    return random.choice(oldest) if oldest else None


def _look_again(seen: Action) -> Action | None:
    """Gives the action if it may need sending again."""
    now = database_now()
    next_at = next_look(seen, now)
    same = Action.objects.filter(id=seen.id, state=seen.state)
    # Scheduling the next look first also picks one worker for this one.
    if not same.filter(due_at=seen.due_at).update(due_at=next_at):
        return None
    try:
        absent = recovery.is_absent(seen.id)
    except Busy:
        return None
    was_settled = (seen.error or {}).get("code") == "settled"
    if seen.done and not (was_settled and now - (seen.finished_at or now) < _WATCH_SETTLED):
        same.filter(due_at=next_at).update(due_at=None)
    return absent
