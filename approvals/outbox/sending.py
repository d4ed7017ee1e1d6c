"""One worker's turn at one receiver."""

import logging
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from approvals.config.active import active
from approvals.config.delivery_tables import NotificationSettings, WebhookSettings
from approvals.config.resolved import Config
from approvals.models.outbox import Delivery, Receiver
from approvals.outbox import digests, notifications, receivers, results, webhooks
from approvals.outbox.batch_notices import follows_batch
from approvals.outbox.receivers import Gone, Settings, Undelivered, follows

logger = logging.getLogger(__name__)


def serve(receiver: Receiver, ends: float) -> None:
    """Send what is due, oldest first, until nothing is, the receiver is down or time is up."""
    rest = timedelta()
    while not rest and time.monotonic() < ends:
        # Read for every message, so that a corrected or withdrawn address counts at once.
        config = active()
        settings = receivers.configured(config).get(receiver.key)
        most = 1 if isinstance(settings, WebhookSettings) else digests.MAX_MESSAGES_IN_A_DIGEST
        # By age, not by when due: behind a backlog, a message's retries must still add up.
        rows = receivers.due_for(receiver.key).select_related("action").order_by("id")
        due = list(rows.filter(event=Delivery.TEST)[:1] or rows[:most])
        if not due or (settings and not receivers.renew(receiver, settings.timeout)):
            break
        unwanted = [each.id for each in due if not _wanted(settings, each, config)]
        if unwanted or not settings:
            results.drop(Delivery.objects.filter(id__in=unwanted), receivers.NO_LONGER_WANTED)
        elif receivers.is_gone(receiver, settings) and not due[0].is_test:
            results.give_up(receivers.due_for(receiver.key).filter(id=due[0].id), Gone.PROBLEM)
        elif isinstance(settings, WebhookSettings):
            rest = _attempt(receiver, due, partial(webhooks.send, settings, due[0]))
        elif stale := [each for each in due if not notifications.still_true(each)]:
            results.skip(stale)
        elif message := digests.next_message(receiver, settings, due):
            rest = _attempt(receiver, message, partial(_notify, settings, message))
            digests.count_sent(receiver, settings, message)
    receivers.release(receiver, rest)


def _notify(settings: NotificationSettings, message: Sequence[Delivery]) -> None:
    from approvals.outbox import channels  # late, since Apprise is large and few processes use it

    channels.send(settings, message)


def _wanted(settings: Settings | None, delivery: Delivery, config: Config) -> bool:
    if settings and (batch := delivery.batch):
        return follows_batch(settings, batch, config)
    action = delivery.action
    return settings is not None and (action is None or follows(settings, action, config))


def _attempt(
    receiver: Receiver, deliveries: Sequence[Delivery], send: Callable[[], None]
) -> timedelta:
    try:
        send()
    except Gone as failure:
        logger.warning("Not delivered to %s: %s", receiver.key, failure.problem)
        results.gone(receiver, deliveries, failure)
        return timedelta()
    except Undelivered as failure:
        logger.warning("Not delivered to %s: %s", receiver.key, failure.problem)
        return results.failed(receiver, deliveries, failure)
    except Exception:
        # Counted as a failure, so that one message cannot block those behind it unseen.
        logger.exception("Could not send to %s", receiver.key)
        fault = Undelivered("Secondkey could not send it. The worker's log says why.", down=False)
        return results.failed(receiver, deliveries, fault)
    results.delivered(receiver, deliveries)
    return timedelta()
