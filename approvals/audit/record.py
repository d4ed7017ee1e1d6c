import hashlib
import secrets
from collections.abc import Mapping
from datetime import UTC
from typing import Any

import rfc8785
from django.db import transaction
from django.utils import timezone

from approvals.actors import Actor
from approvals.models import Action, Event, EventPersonal
from approvals.redaction import storable, storable_text

FORMAT_VERSION = 1
MOST_LABEL = 300


def record(
    type: str,
    *,
    actor: Actor,
    action: Action | None = None,
    agent: str = "",
    tool: str = "",
    target: str = "",
    customer: str = "",
    detail: Mapping[str, Any] | None = None,
    personal: Mapping[str, Any] | None = None,
) -> Event:
    """Add an event in the caller's transaction. Free text and contact details go in `personal`."""
    if action:
        agent, tool, target = action.agent_id, action.tool, action.target
        customer = action.customer_id or ""
    labels = {
        name: storable_text(value)[:MOST_LABEL]
        for name, value in {
            "actor_kind": actor.kind,
            "actor": actor.name,
            "agent": agent,
            "tool": tool,
            "action_id": action.id if action else "",
            "target": target,
            "customer": customer,
        }.items()
    }
    at = timezone.now()
    salt = secrets.token_hex(16)
    private = rfc8785.dumps(storable(personal)) if personal else b""
    permanent = {
        "version": FORMAT_VERSION,
        "type": type,
        "at": at.astimezone(UTC).isoformat(timespec="microseconds"),
        **labels,
        "detail": storable(detail or {}),
        "personal_digest": hashlib.sha256(salt.encode() + private).hexdigest() if private else None,
    }
    with transaction.atomic(savepoint=False):
        event = Event.objects.create(
            canonical=rfc8785.dumps(permanent).decode(), at=at, type=type, **labels
        )
        if private:
            EventPersonal.objects.create(event=event, salt=salt, canonical=private.decode())
    return event
