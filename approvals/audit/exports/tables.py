"""The columns and rows of the two tables."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import Any

from django.db.models import Prefetch

from approvals.audit.filters import Filters
from approvals.audit.logged_keys import keys_of
from approvals.audit.replay import REASON_KINDS
from approvals.audit.snapshot import CHUNK, batches
from approvals.audit.subjects import among
from approvals.audit.wording import describe, money_in
from approvals.models import Action, Approval, Event, Remark, User
from approvals.policy.seats import Seat
from approvals.values.money import Money
from approvals.values.states import State

Cell = str | int | Decimal | datetime | dict[str, Any] | None
Row = tuple[Cell, ...]

# Each column's name, and its width in a spreadsheet.
EVENT_COLUMNS = {
    **{"log": 5, "number": 9, "time": 32, "type": 24, "description": 60, "actor_kind": 11},
    **{"actor": 18, "agent": 18, "tool": 20, "action_id": 32, "payment": 24, "customer": 20},
    **{"amount": 14, "currency": 9, "amount_minor": 14, "note": 40, "detail": 40, "personal": 40},
}
REGISTER_COLUMNS = {
    **{"staged_at": 32, "action_id": 32, "title": 44, "tool": 20, "effect": 12, "agent": 18},
    **{"customer": 20, "payment": 24, "amount": 14, "currency": 9, "amount_minor": 14},
    **{"outcome": 12, "approvals_needed": 17, "approvers": 24, "decided_by": 16},
    **{"decided_at": 32, "sent_at": 32, "finished_at": 32, "connector": 12},
    **{"provider_reference": 30, "reason_code": 18, "reason": 40, "error_code": 18},
    **{"warnings": 24, "rules": 24, "config_version": 15, "amends": 32, "undo_of": 32},
    **{"summary": 60, "digest": 20, "cancelled_by": 16, "settled_by": 16},
    "requested_by": 16,
    **{"thread": 24, "after": 32, "idempotency_key": 24, "metadata": 40},
    **{"direction": 10, "checks": 40},
    **{"edited": 24, "edited_by": 16},
    **{"queue": 20, "teams_needed": 24, "approver_teams": 32, "approved_under_cover": 32},
    "batch": 32,
}

_NOTES = ("reason", "question", "answer", "note", "message")


def note_of(event: Event) -> str:
    """What somebody wrote in their own words, if anything."""
    personal = event.personal_detail
    return next((str(personal[name]) for name in _NOTES if personal.get(name)), "")


def event_rows(filters: Filters, zone: tzinfo) -> Iterator[Row]:
    events = filters.events().select_related("personal", "leaf").order_by("at", "id")
    for event in events.iterator(CHUNK):
        leaf = getattr(event, "leaf", None)
        yield (
            *((leaf.log, leaf.index) if leaf else (None, None)),
            *(_time(event.at, zone), event.type, describe(event), event.actor_kind, event.actor),
            *(event.agent, event.tool, event.action_id, event.target, event.customer),
            *_amount(money_in(event.detail)),
            *(note_of(event), event.detail, event.personal_detail),
        )
        # A one-to-one relation is a cycle, which would wait in memory for the collector.
        event._state.fields_cache.clear()


def register_rows(filters: Filters, zone: tzinfo) -> Iterator[Row]:
    standing = Approval.objects.filter(voided_at=None).order_by("id")
    standing = standing.select_related("person", "on_behalf_of")
    reasons = Remark.objects.filter(kind__in=REASON_KINDS)
    actions = (
        filters.actions()
        .select_related("personal", "decided_by", "requested_by")
        .defer("facts", "staged_facts", "result", "undo")
        .prefetch_related(Prefetch("approvals", standing), Prefetch("remarks", reasons))
        .order_by("created_at", "id")
    )
    names = dict(User.objects.values_list("id", "username"))
    for batch in batches(actions.iterator(CHUNK)):
        cancelled, settled = _ended_by([action.id for action in batch])
        keys = keys_of(batch)
        for action in batch:
            who = cancelled.get(action.id, ""), settled.get(action.id, "")
            asker = action.requested_by.username if action.requested_by else ""
            ties = action.thread, action.after_id or "", keys.get(action.id, "")
            direction = ("in" if action.incoming else "out") if action.money else ""
            checks = "\n".join(f"{check['name']}: {check['result']}" for check in action.checks)
            later = *who, asker, *ties, action.metadata or None, direction, checks
            editors = ", ".join(sorted(names[editor] for editor in action.editors))
            edits = ", ".join(action.edited), editors
            latest = *_teams_and_cover(action), action.batch_id or ""
            yield *_register_row(action, zone), *later, *edits, *latest


def _teams_and_cover(action: Action) -> Row:
    approvals = action.approvals.all()
    return (
        action.queue,
        ", ".join(action.required_teams),
        "\n".join(f"{Seat.of(one)}: {', '.join(one.teams)}" for one in approvals if one.teams),
        ", ".join(str(Seat.of(one)) for one in approvals if one.on_behalf_of_id),
    )


def _ended_by(ids: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Who cancelled and who settled, by action. Only the log has that, and erasure leaves it."""
    events = Event.objects.filter(among("action_id", ids)).order_by("id")
    cancelled = events.filter(type="action.cancelled").values_list("action_id", "actor")
    outcomes = events.filter(type__in=["action.succeeded", "action.failed"], actor_kind="person")
    settled = {it.action_id: it.actor for it in outcomes if it.detail.get("source") == "person"}
    return dict(cancelled), settled


def _reasons(action: Action) -> Iterator[str]:
    yield from (remark.text for remark in action.remarks.all())
    if action.state == State.CANCELLED and action.error:
        yield action.error["message"]


def _register_row(action: Action, zone: tzinfo) -> Row:
    return (
        *(_time(action.created_at, zone), action.id, action.title, action.tool, action.effect),
        *(action.agent_id, action.customer_id or "", action.target, *_amount(action.money)),
        *(action.state, action.approvals_needed),
        ", ".join(approval.person.username for approval in action.approvals.all()),
        action.decided_by.username if action.decided_by else "",
        *(_time(at, zone) for at in (action.decided_at, action.first_sent_at, action.finished_at)),
        *(action.connector, action.reference, action.reason_code),
        "\n".join(_reasons(action)),
        (action.error or {}).get("code", ""),
        ", ".join(warning["code"] for warning in action.warnings),
        ", ".join(rule["name"] for rule in action.rules),
        *(action.config_id, action.amends_id or "", action.undo_of_id or ""),
        *(action.case.get("summary", ""), action.digest),
    )


def _time(at: datetime | None, zone: tzinfo) -> datetime | None:
    return at.astimezone(zone) if at else None


def _amount(money: Money | None) -> Row:
    return (money.major, money.currency, money.amount) if money else (None, "", None)
