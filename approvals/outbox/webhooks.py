"""Outcome webhooks, signed as Standard Webhooks."""

import json
from datetime import UTC, timedelta
from functools import lru_cache

import httpx
from django.db import connection
from django.utils import timezone
from django.utils.text import capfirst
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from approvals.agents.agent_view import view_of
from approvals.agents.batch_view import view_of_batch
from approvals.config.delivery_tables import WebhookSettings
from approvals.connectors.deadline import within
from approvals.connectors.transport import NoConnection, NoReply, Reply, Transport, retry_after
from approvals.models.outbox import Delivery
from approvals.outbox.receivers import Gone, Undelivered, secret

MAX_REPLY_BYTES = 1_000_000
# These speak of the receiver as a whole. Any other status may be about the one message.
_DOWN = {429, 502, 503, 504}


def send(settings: WebhookSettings, delivery: Delivery) -> None:
    signers = [_signer(name) for name in settings.secret_names]
    body = json.dumps(payload(delivery))
    now = timezone.now()
    headers = {
        "content-type": "application/json",
        "user-agent": "Secondkey",
        "webhook-id": delivery.public_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(it.sign(delivery.public_id, now, body) for it in signers),
    }
    # A slow receiver must not hold one of the pool's connections.
    connection.close()
    try:
        with within(settings.timeout):
            reply = _transport(settings.url).request("POST", settings.url, headers, body.encode())
    except (NoConnection, NoReply) as error:
        raise Undelivered(f"{capfirst(str(error))}.", down=True) from None
    if reply.status == httpx.codes.GONE:
        raise Gone(settings.url)
    if not httpx.codes.is_success(reply.status):
        raise _refusal(reply)


def payload(delivery: Delivery) -> dict[str, object]:
    """The action is read when sending, so a late or repeated message never tells of the past."""
    data: dict[str, object] = {}
    if action := delivery.action:
        data = {
            "previous_state": delivery.previous_state or None,
            "agent": action.agent_id,
            "customer": action.customer_id,
            "action": view_of(action).model_dump(mode="json"),
        }
    type = "webhook.test" if delivery.is_test else f"action.{delivery.event}"
    if batch := delivery.batch:
        type = delivery.event.replace("_", ".")
        data = {"agent": batch.agent_id, "batch": view_of_batch(batch).model_dump(mode="json")}
    return {
        "type": type,
        "timestamp": delivery.created_at.astimezone(UTC).isoformat(),
        "data": data,
    }


@lru_cache(maxsize=256)
def _transport(url: str) -> Transport:
    return Transport(url, MAX_REPLY_BYTES)


def _signer(name: str) -> Webhook:
    try:
        return Webhook(secret(name))
    except (ValueError, EmptyWebhookSecretError):
        raise Undelivered(f"{name} must be whsec_ followed by base64.", down=True) from None


def _refusal(reply: Reply) -> Undelivered:
    problem = f"It answered {reply.status} {httpx.codes.get_reason_phrase(reply.status)}".strip()
    if httpx.codes.is_redirect(reply.status):
        problem += ". Redirects are not followed: configure the final address"
    wait = timedelta(seconds=retry_after(reply.headers) or 0)
    return Undelivered(f"{problem}.", down=reply.status in _DOWN, retry_after=wait)
