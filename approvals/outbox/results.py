"""What becomes of a message after an attempt, with its audit event."""

import random
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Least, Now

from approvals.audit.record import record
from approvals.models.outbox import Delivery, Receiver
from approvals.outbox.receivers import Gone, Undelivered
from approvals.values.actors import WORKER, Actor
from approvals.values.redaction import redact_text

BACK_OFF = [timedelta(seconds=seconds) for seconds in (5, 30, 120, 600, 1800, 3600)]
LONGEST_REST = timedelta(minutes=1)


def delivered(receiver: Receiver, deliveries: Sequence[Delivery]) -> None:
    """Recorded even by a worker whose lease has lapsed: the message did arrive."""
    with transaction.atomic():
        Receiver.objects.filter(key=receiver.key).update(
            delivered_at=Now(), failures_in_a_row=0, gone_url=""
        )
        _rows(deliveries).update(
            state=Delivery.State.DELIVERED,
            attempts=F("attempts") + 1,
            problem="",
            finished_at=Now(),
        )
        record_about("delivery.delivered", deliveries, by=WORKER)
    receiver.failures_in_a_row, receiver.gone_url = 0, ""


def failed(receiver: Receiver, deliveries: Sequence[Delivery], failure: Undelivered) -> timedelta:
    """Try again later, or give up. Returns how long the receiver should be left alone."""
    # The jitter spreads out what failed together.
    delay = _back_off(min(each.attempts for each in deliveries)) * random.uniform(1, 1.2)
    with transaction.atomic():
        Receiver.objects.filter(key=receiver.key).update(
            failures_in_a_row=F("failures_in_a_row") + 1
        )
        waiting = _rows(deliveries).filter(state=Delivery.State.WAITING)
        waiting.update(
            attempts=F("attempts") + 1,
            problem=failure.problem,
            reached=failure.reached or F("reached"),
            due_at=Least(Now() + max(delay, failure.retry_after), F("give_up_at")),
        )
        give_up(waiting.filter(give_up_at__lte=Now()))
    rest = min(_back_off(receiver.failures_in_a_row), LONGEST_REST)
    receiver.failures_in_a_row += 1
    return max(rest, failure.retry_after) if failure.down else timedelta()


def gone(receiver: Receiver, deliveries: Sequence[Delivery], failure: Gone) -> None:
    with transaction.atomic():
        Receiver.objects.filter(key=receiver.key).update(gone_url=failure.url)
        waiting = _rows(deliveries).filter(state=Delivery.State.WAITING)
        waiting.update(attempts=F("attempts") + 1)
        give_up(waiting, failure.problem)
    receiver.gone_url = failure.url


def give_up(waiting: QuerySet[Delivery], problem: str = "") -> int:
    return _end(waiting, Delivery.State.GIVEN_UP, "delivery.given_up", by=WORKER, problem=problem)


def drop(deliveries: QuerySet[Delivery], problem: str, *, by: Actor = WORKER) -> int:
    return _end(deliveries, Delivery.State.DROPPED, "delivery.dropped", by=by, problem=problem)


def skip(deliveries: Sequence[Delivery]) -> None:
    """Nobody needs to hear of work that is already done, and the log has why."""
    _rows(deliveries).update(
        state=Delivery.State.DROPPED, problem="It was dealt with first.", finished_at=Now()
    )


def record_about(type: str, deliveries: Sequence[Delivery], *, by: Actor, **more: str) -> None:
    """One event for one message, in its action's history, or for one digest."""
    first = deliveries[0]
    detail: dict[str, object] = {"receiver": first.receiver, **more}
    if len(deliveries) == 1:
        detail |= {"event": first.event, "message_id": first.public_id}
        record(type, actor=by, action=first.action, detail=detail)
    else:
        actions = [each.action_id for each in deliveries if each.action_id]
        record(type, actor=by, detail=detail | {"actions": actions})


def _end(rows: QuerySet[Delivery], state: str, event: str, *, by: Actor, problem: str = "") -> int:
    with transaction.atomic():
        ended = list(rows.select_related("action").select_for_update(of=["self"]).order_by("id"))
        _rows(ended).update(state=state, problem=problem or F("problem"), finished_at=Now())
        for delivery in ended:
            # A problem may name a mail address, which the log could never lose again.
            record_about(event, [delivery], by=by, problem=redact_text(problem or delivery.problem))
    return len(ended)


def _rows(deliveries: Sequence[Delivery]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(id__in=[delivery.id for delivery in deliveries])


def _back_off(failures: int) -> timedelta:
    return BACK_OFF[min(failures, len(BACK_OFF) - 1)]
