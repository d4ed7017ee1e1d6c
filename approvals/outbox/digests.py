"""Under a flood, a channel gets one digest in place of many messages."""

from django.db.models import F, Q

from approvals.config.delivery_tables import NotificationSettings
from approvals.models.outbox import Delivery, Receiver
from approvals.outbox import receivers
from approvals.runtime.clock import database_now

MAX_MESSAGES_IN_A_DIGEST = 1000


def next_message(
    receiver: Receiver, settings: NotificationSettings, due: list[Delivery]
) -> list[Delivery]:
    """What goes out next as one message. Nothing, if it was put off for a digest."""
    # Only what the same recipients still lack can go out together.
    due = [each for each in due if each.reached == due[0].reached]
    if not _counts(due):
        return due
    now = database_now()
    row = receivers.held(receiver)
    row.exclude(window_ends_at__gt=now).update(
        window_ends_at=now + settings.digest_every, sent_in_window=0
    )
    receiver.refresh_from_db(fields=["window_ends_at", "sent_in_window"])
    allowed = settings.digest_after - receiver.sent_in_window
    if allowed <= 0:
        ids = [delivery.id for delivery in due]
        Delivery.objects.filter(id__in=ids).update(due_at=receiver.window_ends_at)
        return []
    return due[:1] if len(due) <= allowed else due


def count_sent(receiver: Receiver, settings: NotificationSettings, message: list[Delivery]) -> None:
    """A digest means that the flood is on, so it uses up the window. A full one has a sequel."""
    arrived = Q(state=Delivery.State.DELIVERED) | Q(reached__len__gt=0)
    reached_anyone = Delivery.objects.filter(arrived, id=message[0].id)
    if _counts(message) and len(message) < MAX_MESSAGES_IN_A_DIGEST and reached_anyone.exists():
        used = 1 if len(message) == 1 else settings.digest_after
        receivers.held(receiver).update(sent_in_window=F("sent_in_window") + used)


def _counts(message: list[Delivery]) -> bool:
    """Towards the window. A message counts once: when it first reaches anyone."""
    return not (message[0].is_test or message[0].reached)
