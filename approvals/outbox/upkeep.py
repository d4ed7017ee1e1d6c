"""What people and the hourly task do to the outbox."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Greatest, Now

from approvals.audit.record import record
from approvals.config.active import active
from approvals.models.outbox import FAILURES_BEFORE_NOTICE, KEPT_FOR, TROUBLED, Delivery, Receiver
from approvals.outbox import receivers, results
from approvals.runtime.clock import database_now
from approvals.values.actors import Actor
from approvals.values.errors import NotFound

BATCH = 500


def send_test(key: str, *, by: Actor) -> Delivery:
    """It goes the way of every other message, through a worker, but is tried only once."""
    _settings(key)
    with transaction.atomic():
        now = database_now()
        test = Delivery.objects.create(
            receiver=key, event=Delivery.TEST, created_at=now, due_at=now, give_up_at=now
        )
        _end_rest(key)
        results.record_about("delivery.test_requested", [test], by=by)
    return test


def retry(key: str, *, by: Actor, delivery_id: int | None = None) -> int:
    """Send a receiver's failing and given-up messages again now, or only one of them."""
    settings = _settings(key)
    with transaction.atomic():
        now = database_now()
        _end_rest(key)
        count = _troubled(key, delivery_id).update(
            state=Delivery.State.WAITING,
            due_at=now,
            give_up_at=now + settings.give_up_after,
            finished_at=None,
            # They stay on the list until they have arrived.
            attempts=Greatest("attempts", FAILURES_BEFORE_NOTICE),
        )
        if count:
            Receiver.objects.filter(key=key).update(gone_url="")
            record("delivery.retried", actor=by, detail={"receiver": key, "count": count})
    return count


def dismiss(key: str, *, by: Actor, delivery_id: int | None = None) -> int:
    """Stop trying, and take them off the list."""
    return _in_batches(
        _troubled(key, delivery_id), lambda rows: results.drop(rows, "Dismissed.", by=by)
    )


def tidy() -> None:
    """End what can no longer be sent, and forget what is long over. The audit log keeps it."""
    keys = list(receivers.configured(active()))
    waiting = Delivery.objects.filter(state=Delivery.State.WAITING)
    _in_batches(
        waiting.exclude(receiver__in=keys),
        lambda rows: results.drop(rows, receivers.NO_LONGER_WANTED),
    )
    # Behind a receiver that is down, a message may never get an attempt of its own.
    for key in Receiver.objects.filter(failures_in_a_row__gt=0).values_list("key", flat=True):
        _in_batches(waiting.filter(receiver=key, give_up_at__lte=Now()), results.give_up)
    over = Delivery.objects.filter(finished_at__lt=Now() - KEPT_FOR).exclude(TROUBLED)
    _in_batches(over, lambda rows: rows.delete()[0])


def _settings(key: str) -> receivers.Settings:
    if settings := receivers.configured(active()).get(key):
        return settings
    raise NotFound("no_such_receiver", "The configuration in force has no such webhook or channel.")


def _troubled(key: str, delivery_id: int | None) -> QuerySet[Delivery]:
    rows = Delivery.objects.filter(TROUBLED, receiver=key)
    return rows if delivery_id is None else rows.filter(id=delivery_id)


def _end_rest(key: str) -> None:
    Receiver.objects.filter(key=key, lease=None).update(busy_until=None, woken_at=None)


def _in_batches(rows: QuerySet[Delivery], end: Callable[[QuerySet[Delivery]], int]) -> int:
    """`end` must take what it is given out of `rows`."""
    count = 0
    while ids := list(rows.values_list("id", flat=True)[:BATCH]):
        count += end(rows.filter(id__in=ids))
    return count
