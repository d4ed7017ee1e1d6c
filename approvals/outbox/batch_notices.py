"""A batch is told of as a whole: one message, where its rows would make thousands."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from approvals.config.delivery_tables import WebhookSettings
from approvals.config.resolved import Config
from approvals.models import Action
from approvals.models.batches import Batch
from approvals.models.outbox import Delivery
from approvals.outbox.receivers import Settings, configured, hears_of
from approvals.values.states import WAITING

CHECKED, FINISHED = "batch_checked", "batch_finished"
TOLD_AGAIN_AFTER = timedelta(hours=1)
# Each needs a person to look at that very row. Few can gather before sending is held back.
_ALWAYS_TOLD = ("unknown", "reversed", "answered")


def announce_checked(batch: Batch, config: Config, now: datetime) -> None:
    waiting = batch.actions.filter(state__in=WAITING)
    queues = set(waiting.values_list("queue", flat=True).distinct())
    for key, settings in _following(batch, config):
        if isinstance(settings, WebhookSettings):
            _queue(batch, key, settings, CHECKED, now)
        elif "new" in settings.events and any(hears_of(settings, it, config) for it in queues):
            _queue(batch, key, settings, "new", now)


def announce_finished(batch: Batch, config: Config, now: datetime) -> None:
    for key, settings in _following(batch, config):
        if isinstance(settings, WebhookSettings):
            _queue(batch, key, settings, FINISHED, now)


def folded(
    delivery: Delivery, action: Action, settings: Settings, news: list[str]
) -> Delivery | None:
    """What becomes of a message about one row: itself, one about its batch, or nothing."""
    if any(name in _ALWAYS_TOLD for name in news):
        return delivery
    is_staging = not delivery.previous_state and not action.amends_id and news == ["new"]
    if isinstance(settings, WebhookSettings):
        # A row that was set apart is decided by a person, at a person's pace.
        was_stopped = (action.error or {}).get("code") == "batch_stopped"
        return None if action.with_batch or is_staging or was_stopped else delivery
    if delivery.event == "new":
        if is_staging or not action.with_batch:
            return None if is_staging else delivery
        # Until the batch is checked, its own notice is yet to come.
        if not Batch.objects.filter(id=action.batch_id or "", checked_at__isnull=False).exists():
            return None
    told = Delivery.objects.filter(
        batch=action.batch_id,
        receiver=delivery.receiver,
        event=delivery.event,
        created_at__gt=delivery.created_at - TOLD_AGAIN_AFTER,
    )
    delivery.action, delivery.batch_id = None, action.batch_id
    return None if told.exists() else delivery


def follows_batch(settings: Settings, batch: Batch, config: Config) -> bool:
    """A batch with a row in a confined queue is itself news only for that queue's channels."""
    queues = batch.actions.values_list("queue", flat=True).distinct() if config.confined else ()
    confined = [queue for queue in queues if config.teams_of(queue)]
    may_hear = not confined or any(hears_of(settings, queue, config) for queue in confined)
    return may_hear and settings.covers(batch.agent_id, batch.tool)


def _following(batch: Batch, config: Config) -> Iterator[tuple[str, Settings]]:
    for key, settings in configured(config).items():
        if follows_batch(settings, batch, config):
            yield key, settings


def _queue(batch: Batch, key: str, settings: Settings, event: str, now: datetime) -> None:
    Delivery.objects.create(
        receiver=key,
        event=event,
        batch=batch,
        created_at=now,
        due_at=now,
        give_up_at=now + settings.give_up_after,
    )
