"""Find all due work in the database. Two sweepers may run at once."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db import OperationalError, transaction
from django.db.models import F, Q, QuerySet, Window
from django.db.models.functions import Now, RowNumber

from approvals.audit.record import record
from approvals.config.active import active
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import recheck
from approvals.lifecycle.sending.execution import due_actions
from approvals.lifecycle.sending.followers import left_waiting, move_on
from approvals.lifecycle.sending.recovery import lapse
from approvals.models import Action, Attention
from approvals.models.statements import change
from approvals.outbox.announce import announce
from approvals.runtime.wake import is_backed_up, wake
from approvals.values.actors import SCHEDULER
from approvals.values.states import UNSENT, WAITING, State

logger = logging.getLogger(__name__)

STALLED_AFTER = timedelta(minutes=5)
_BATCH = 200
# Each woken worker goes on to its connector's backlog.
_WAKES_PER_CONNECTOR = 16


def sweep() -> None:
    running = Action.objects.filter(paused_at=None)
    _each(due_actions().filter(state=State.EXECUTING), lapse)
    _each(running.filter(state__in=UNSENT, expires_at__lte=Now()), recheck)
    _each(left_waiting(), move_on)
    _each(running.filter(_to_escalate()), _escalate)
    _each(running.filter(_stalled()), _flag_stalled)
    _wake_workers()


def _to_escalate() -> Q:
    return Q(state__in=WAITING, escalate_at__lte=Now())


def _stalled() -> Q:
    by_hand = active().by_hand
    late = Q(run_after__lte=Now() - STALLED_AFTER) & ~Q(connector__in=list(by_hand))
    for name, times in by_hand.items():
        late |= Q(connector=name, run_after__lte=Now() - times.take_within)
    return Q(late, state=State.APPROVED, attention="", waits_for=None, in_line=False)


def _each(actions: QuerySet[Action], step: Callable[[str], object]) -> None:
    for action_id in list(actions.values_list("id", flat=True)[:_BATCH]):
        try:
            step(action_id)
        except OperationalError:
            raise
        except Exception:
            # One bad action must not keep the sweeper from the others.
            logger.exception("Could not sweep %s", action_id)


def _escalate(action_id: str) -> None:
    _flag(action_id, _to_escalate(), Attention.ESCALATED)


def _flag_stalled(action_id: str) -> None:
    _flag(action_id, _stalled(), Attention.STALLED)


def _flag(action_id: str, still_so: Q, attention: Attention) -> None:
    with transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        if Action.objects.filter(still_so, id=action_id, paused_at=None).exists():
            change(action, attention=attention, escalate_at=None)
            event = record(f"action.{attention}", actor=SCHEDULER, action=action)
            announce(action, event, in_force.config)


def _wake_workers() -> None:
    place = Window(RowNumber(), partition_by=F("connector"), order_by=F("due_at").asc())
    first = due_actions().annotate(place=place).filter(place__lte=_WAKES_PER_CONNECTOR)
    due = list(first.values_list("id", "connector"))
    if due and not is_backed_up("actions"):
        for action_id, connector in due:
            wake("secondkey.run", action_id, connector, queue="actions")
