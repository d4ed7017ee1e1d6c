"""Outcome webhooks, signed as Standard Webhooks."""

import asyncio
import json
import ssl
from datetime import UTC, timedelta
from functools import cache

import httpx
from django.db import connection
from django.utils import timezone
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from approvals import agent_view
from approvals.durations import in_words
from approvals.models.outbox import Delivery
from approvals.outbox.receivers import Undelivered, secret
from approvals.policy.delivery import WebhookSettings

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
        reply = asyncio.run(_post(settings, body, headers))
    except TimeoutError:
        raise Undelivered(f"No answer within {in_words(settings.timeout)}.", down=True) from None
    except httpx.ConnectError as error:
        raise Undelivered(f"Could not connect: {error}", down=True) from None
    except httpx.HTTPError:
        raise Undelivered("The connection ended without a readable answer.", down=True) from None
    if not reply.is_success:
        raise _refusal(reply)


def payload(delivery: Delivery) -> dict[str, object]:
    """The action is read when sending, so a late or repeated message never tells of the past."""
    data: dict[str, object] = {}
    if action := delivery.action:
        data = {
            "previous_state": delivery.previous_state or None,
            "agent": action.agent_id,
            "customer": action.customer_id,
            "action": agent_view.view(action).model_dump(mode="json"),
        }
    return {
        "type": "webhook.test" if delivery.is_test else f"action.{delivery.event}",
        "timestamp": delivery.created_at.astimezone(UTC).isoformat(),
        "data": data,
    }


async def _post(settings: WebhookSettings, body: str, headers: dict[str, str]) -> httpx.Response:
    """One deadline for the whole exchange: httpx's own starts again with every byte."""
    async with (
        asyncio.timeout(settings.timeout.total_seconds()),
        httpx.AsyncClient(verify=_tls(), timeout=None, follow_redirects=False) as client,
        client.stream("POST", settings.url, content=body, headers=headers) as reply,
    ):
        return reply


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _signer(name: str) -> Webhook:
    try:
        return Webhook(secret(name))
    except (ValueError, EmptyWebhookSecretError):
        raise Undelivered(f"{name} must be whsec_ followed by base64.", down=True) from None


def _refusal(reply: httpx.Response) -> Undelivered:
    status = reply.status_code
    problem = f"It answered {status} {httpx.codes.get_reason_phrase(status)}".strip() + "."
    if reply.is_redirect:
        problem += " Redirects are not followed: configure the final address."
    seconds = reply.headers.get("retry-after", "")
    wait = timedelta(seconds=int(seconds)) if seconds.isdecimal() and len(seconds) < 9 else None
    return Undelivered(problem, down=status in _DOWN, retry_after=wait)
