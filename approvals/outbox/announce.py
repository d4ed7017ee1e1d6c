"""Queue messages in the transaction of the change that they tell of."""

from approvals.models import Action, Event
from approvals.models.outbox import Delivery, Kind, Receiver
from approvals.policy.active import active
from approvals.policy.config import Config
from approvals.policy.delivery import NotificationSettings, WebhookSettings
from approvals.states import State

# To the outside, the action is where it was.
_NOT_A_MOVE = {"action.escalated", "action.stalled", "action.released"}
_NOTIFIED = {
    "action.escalated": "escalated",
    "action.stalled": "stalled",
    "action.answered": "answered",
    "action.unknown": "unknown",
    "action.failed": "failed",
}


def announce(action: Action, event: Event, config: Config | None = None) -> None:
    """One insert if anyone subscribes, and none otherwise. The scheduler finds the rows."""
    config = config or active()
    if not (config.webhooks or config.notifications):
        return
    previous = event.detail.get("from") or ""
    entered = [] if event.type in _NOT_A_MOVE or previous == action.state else [str(action.state)]
    news = _news(action, event.type, previous)

    def message(
        key: str, settings: WebhookSettings | NotificationSettings, names: list[str]
    ) -> list[Delivery]:
        wanted = [name for name in names if name in settings.events and follows(settings, action)]
        return [
            Delivery(
                receiver=key,
                event=name,
                action=action,
                previous_state=previous,
                created_at=event.at,
                due_at=event.at,
                give_up_at=event.at + settings.give_up_after,
            )
            for name in wanted[:1]
        ]

    deliveries = []
    for name, webhook in config.webhooks.items():
        deliveries += message(Receiver.key_of(Kind.WEBHOOK, name), webhook, entered)
    for name, channel in config.notifications.items():
        deliveries += message(Receiver.key_of(Kind.NOTIFICATION, name), channel, news)
    Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)


def follows(settings: WebhookSettings | NotificationSettings, action: Action) -> bool:
    queues = settings.queues if isinstance(settings, NotificationSettings) else None
    return settings.covers(action.agent_id, action.tool) and (not queues or action.queue in queues)


def _news(action: Action, event_type: str, previous: str) -> list[str]:
    """What this is to a person, the most telling name first."""
    news = [_NOTIFIED[event_type]] if event_type in _NOTIFIED else []
    if event_type in _NOT_A_MOVE:
        return news
    if previous in (State.SUCCEEDED, State.FAILED) and previous != action.state:
        return ["reversed", *news]
    return news or (["new"] if action.state == State.PENDING else [])
