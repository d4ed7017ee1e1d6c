import json
import secrets
from collections.abc import Mapping
from datetime import UTC
from typing import Any

import rfc8785
from django.utils import timezone

from approvals.actors import Actor
from approvals.audit.entries import FORMAT_VERSION, SALT_LENGTH, personal_digest
from approvals.audit.stamps import stamp
from approvals.models import Action, Event
from approvals.models.statements import execute, mark_stored
from approvals.redaction import excerpt, storable

MOST_LABEL = 300

_NEXT_SERIAL = "SELECT nextval('approvals_event_id_seq')"
# One round trip, since a refund records several events.
_INSERT = """
    WITH event AS (
        INSERT INTO approvals_event
            (canonical, at, type, actor_kind, actor, agent, tool, action_id, target, customer, id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $14)
        RETURNING id
    ), personal AS (
        INSERT INTO approvals_eventpersonal (event_id, salt, canonical)
        SELECT id, $11, $12 FROM event WHERE $12 <> ''
    )
    INSERT INTO approvals_unsealed (event_id, stamp) SELECT id, $13 FROM event
"""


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
        name: excerpt(value, MOST_LABEL)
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
    # Reports replay events in the order of their rows' ids, so the seal has to cover those.
    ((serial,),) = execute(_NEXT_SERIAL)
    at = timezone.now()
    salt = secrets.token_hex(SALT_LENGTH // 2)
    private = rfc8785.dumps(storable(personal)) if personal else b""
    permanent = {
        "version": FORMAT_VERSION,
        "serial": serial,
        "type": type,
        "at": at.astimezone(UTC).isoformat(timespec="microseconds"),
        **labels,
        "detail": storable(detail or {}),
        "personal_digest": personal_digest(salt, private) if private else None,
    }
    event = Event(
        id=serial, canonical=rfc8785.dumps(permanent).decode(), at=at, type=type, **labels
    )
    execute(
        _INSERT,
        *(event.canonical, at, type, *labels.values()),
        *(salt, private.decode(), stamp(serial, event.canonical), serial),
    )
    mark_stored(event)
    event.personal_detail = json.loads(private) if private else {}
    return event
