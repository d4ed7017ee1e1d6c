"""Queue messages in the transaction of the change that they tell of."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models.functions import Now

from approvals.config.active import active
from approvals.config.delivery_tables import WebhookSettings
from approvals.config.resolved import Config
from approvals.models import Action, Event
from approvals.models.outbox import Delivery
from approvals.outbox.batch_notices import folded
from approvals.outbox.receivers import Settings, configured, follows
from approvals.values.states import State

# To the outside, the action is where it was.
_NOT_A_MOVE = {"action.offered", "action.escalated", "action.stalled", "action.released"}
_NOTIFIED = {
    "action.offered": "to_do",
    "action.escalated": "escalated",
    "action.stalled": "stalled",
    "action.answered": "answered",
    "action.unknown": "unknown",
    "action.failed": "failed",
}


def announce(action: Action, event: Event, config: Config | None = None) -> None:
    """One insert if anyone subscribes, and none otherwise. The scheduler finds the rows."""
    config = config or active()
    receivers = configured(config)
    # Every resend of an uncertain write passes through `unknown` again.
    if not receivers or event.detail.get("repeat"):
        return
    previous = event.detail.get("from") or ""
    entered = [] if event.type in _NOT_A_MOVE else [str(action.state)]
    news = _news(action, event.type, previous)
    deliveries = []
    for key, settings in receivers.items():
        names = entered if isinstance(settings, WebhookSettings) else news
        name = next((name for name in names if name in settings.events), None)
        if name and follows(settings, action, config):
            delivery = Delivery(
                receiver=key,
                event=name,
                action=action,
                previous_state=previous,
                created_at=event.at,
                due_at=Now(),
                give_up_at=event.at + settings.give_up_after,
            )
            deliveries.append(
                folded(delivery, action, settings, news) if action.batch_id else delivery
            )
    Delivery.objects.bulk_create(filter(None, deliveries))


def announce_mismatch(now: datetime) -> None:
    """Once for a reconciliation, however much it found."""
    _announce_to_all(Delivery.MISMATCH, configured(active()), now)


def announce_changed_tools(tools: list[str], config: Config, now: datetime) -> None:
    """Once for a look at an upstream, however many of its tools have changed."""
    concerned = {
        key: settings
        for key, settings in configured(config).items()
        if any(tool in (settings.tools or tools) for tool in tools)
    }
    _announce_to_all(Delivery.TOOL_CHANGED, concerned, now)


def announce_proposal(config: Config, now: datetime) -> None:
    _announce_to_all(Delivery.PROPOSAL, configured(config), now)


def _announce_to_all(event: str, receivers: Mapping[str, Settings], now: datetime) -> None:
    Delivery.objects.bulk_create(
        Delivery(
            receiver=key,
            event=event,
            created_at=now,
            due_at=now,
            give_up_at=now + settings.give_up_after,
        )
        for key, settings in receivers.items()
        if event in settings.events
    )


def _news(action: Action, event_type: str, previous: str) -> list[str]:
    """What this is to a person, the most telling name first."""
    news = [_NOTIFIED[event_type]] if event_type in _NOTIFIED else []
    if previous in (State.SUCCEEDED, State.FAILED):
        return ["reversed", *news]
    return news or (["new"] if action.state == State.PENDING else [])
