import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import Any

import rfc8785
from django.utils import timezone

from approvals.audit.entries import FORMAT_VERSION, SALT_LENGTH, personal_digest
from approvals.audit.links import NewLink, links_of_action, links_of_call, worth_storing
from approvals.audit.serials import next_serial
from approvals.audit.stamps import stamp
from approvals.audit.wording import money_in
from approvals.models import Action, Event
from approvals.models.statements import mark_stored
from approvals.models.trips import queue
from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool
from approvals.values.actors import Actor
from approvals.values.redaction import excerpt, storable

MAX_LABEL_LENGTH = 300
STAGED = "action.staged"

_INSERT = """
    WITH event AS (
        INSERT INTO approvals_event
            (canonical, at, type, actor_kind, actor, agent, tool, action_id, target, customer, id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $14)
        RETURNING id
    ), personal AS (
        INSERT INTO approvals_eventpersonal (event_id, salt, canonical)
        SELECT id, $11, $12 FROM event WHERE $12 <> ''
    ), links AS (
        INSERT INTO approvals_link (event_id, target, alias, payment, customer)
        SELECT $14, link->>0, link->>1, link->>2, link->>3
        FROM json_array_elements($15::text::json) link
    )
    INSERT INTO approvals_unsealed (event_id, stamp) SELECT id, $13 FROM event
"""


def record(
    type: str,
    *,
    actor: Actor,
    action: Action | None = None,
    about: Action | None = None,
    agent: str = "",
    tool: str = "",
    target: str = "",
    customer: str = "",
    detail: Mapping[str, Any] | None = None,
    personal: Mapping[str, Any] | None = None,
    links: Sequence[NewLink] = (),
) -> Event:
    """Add an event in the caller's transaction. Free text and contact details go in `personal`.

    `about` is a draft that the event concerns. `links` add to those that its contents show.
    """
    if action:
        agent, tool, target = action.agent_id, action.tool, action.target
        customer = action.customer_id or ""
    elif about:
        target, customer = about.target, about.customer_id or customer
    detail, personal = storable(detail or {}), storable(personal or {})
    if actor.acting_for:
        detail["acting_for"] = actor.acting_for
    if (definition := BUILT_IN.get(tool)) and definition.erasable:
        _move_erasable(definition, detail, personal)
        if target and definition.target in definition.erasable:
            if type == STAGED:
                personal["target"] = storable(target)
            target = ""
    checked = action if type == STAGED else about
    if checked and target:
        links = [*links, *links_of_action(checked)]
    labels = {
        name: excerpt(value, MAX_LABEL_LENGTH)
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
    if type.startswith("call.") and "arguments" in personal:
        links = [*links, *links_of_call(tool, labels["target"], labels["customer"], personal)]
    serial = next_serial()
    at = timezone.now()
    salt = secrets.token_hex(SALT_LENGTH // 2)
    private = rfc8785.dumps(personal) if personal else b""
    permanent = {
        "version": FORMAT_VERSION,
        "serial": serial,
        "type": type,
        "at": at.astimezone(UTC).isoformat(timespec="microseconds"),
        **labels,
        "detail": detail,
        "personal_digest": personal_digest(salt, private) if private else None,
    }
    canonical = rfc8785.dumps(permanent).decode()
    event = Event(id=serial, canonical=canonical, at=at, type=type, **labels)
    queue(
        _INSERT,
        *(canonical, at, type, *labels.values()),
        *(salt, private.decode(), stamp(serial, canonical), serial),
        json.dumps(worth_storing(links, labels["target"])),
    )
    mark_stored(event)
    event.personal_detail = personal
    return event


def _move_erasable(tool: Tool, detail: dict[str, Any], personal: dict[str, Any]) -> None:
    """Take the tool's erasable values out of the permanent part, wherever an event has them."""
    for name in tool.erasable & detail.keys():
        personal[name] = detail.pop(name)
    arguments = detail.get("arguments", {})
    for name in tool.erasable & arguments.keys():
        personal.setdefault("arguments", {})[name] = arguments.pop(name)
    if "title" in detail:
        personal["title"] = detail["title"]
        detail["title"] = tool.title_for(arguments, money_in(detail))
