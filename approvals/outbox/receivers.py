"""Which receivers have messages due, and the lease that lets one worker send to each."""

import os
from collections.abc import Collection
from datetime import timedelta
from uuid import uuid4

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from approvals.config.delivery_tables import NotificationSettings, WebhookSettings
from approvals.config.resolved import Config
from approvals.config.team_tables import queue_key
from approvals.models import Action
from approvals.models.outbox import Delivery, Kind, Receiver

Settings = WebhookSettings | NotificationSettings

MAX_RECEIVERS_AT_ONCE = 256
CLAIM_LEASE = timedelta(seconds=20)
NO_LONGER_WANTED = "The configuration no longer asks for it."


class Undelivered(Exception):
    """A message did not arrive. `problem` is shown to people and holds no secret."""

    def __init__(
        self,
        problem: str,
        *,
        down: bool,
        retry_after: timedelta = timedelta(),
        reached: Collection[str] = (),
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        # The receiver as a whole is in trouble, so other messages would fare no better.
        self.down = down
        self.retry_after = retry_after
        # For `Delivery.reached`.
        self.reached = sorted(reached)


class Gone(Undelivered):
    """The address asks to be sent nothing more."""

    PROBLEM = "It answered 410 Gone, so nothing more is sent to this address."

    def __init__(self, url: str) -> None:
        super().__init__(self.PROBLEM, down=True)
        self.url = url


def secret(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise Undelivered(f"The environment variable {name} is not set on the worker.", down=True)


def configured(config: Config) -> dict[str, Settings]:
    return {
        **{Receiver.key_of(Kind.WEBHOOK, name): it for name, it in config.webhooks.items()},
        **{
            Receiver.key_of(Kind.NOTIFICATION, name): it
            for name, it in config.notifications.items()
        },
    }


def follows(settings: Settings, action: Action, config: Config) -> bool:
    queue_suits = hears_of(settings, action.queue, config)
    return queue_suits and settings.covers(action.agent_id, action.tool)


def hears_of(settings: Settings, queue: str, config: Config) -> bool:
    """Anyone may be reading a channel, so it hears of a confined queue only if it names it."""
    if not isinstance(settings, NotificationSettings):
        return True
    if settings.queues:
        return queue_key(queue) in map(queue_key, settings.queues)
    return not config.teams_of(queue)


def is_gone(receiver: Receiver, settings: Settings | None) -> bool:
    return isinstance(settings, WebhookSettings) and settings.url == receiver.gone_url


def due_for(key: str | OuterRef) -> QuerySet[Delivery]:
    return Delivery.objects.filter(receiver=key, state=Delivery.State.WAITING, due_at__lte=Now())


def ready() -> QuerySet[Receiver]:
    free = Q(busy_until=None) | Q(busy_until__lte=Now())
    return Receiver.objects.filter(free, Exists(due_for(OuterRef("key"))))


def lease_receiver(key: str) -> Receiver | None:
    lease = uuid4()
    ready().filter(key=key).update(lease=lease, busy_until=Now() + CLAIM_LEASE, woken_at=None)
    return Receiver.objects.filter(key=key, lease=lease).first()


def held(receiver: Receiver) -> QuerySet[Receiver]:
    """The row, unless the lease lapsed and another worker took it."""
    return Receiver.objects.filter(key=receiver.key, lease=receiver.lease)


def renew(receiver: Receiver, timeout: timedelta) -> bool:
    return bool(held(receiver).update(busy_until=Now() + timeout + CLAIM_LEASE))


def release(receiver: Receiver, rest: timedelta) -> None:
    held(receiver).update(lease=None, busy_until=Now() + rest)
