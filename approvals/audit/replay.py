"""What an action's rows should hold, worked out from its events alone."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from approvals.audit.snapshot import CHUNK
from approvals.audit.subjects import among
from approvals.models import Event, Remark
from approvals.values.states import DONE, State

# The events that give a reason: its kind as a remark, and its name in their personal part.
_REASONS = {
    "action.approval_given": (Remark.Kind.APPROVAL, "reason"),
    "action.rejected": (Remark.Kind.REJECTION, "reason"),
    "action.superseded": (Remark.Kind.AMENDMENT, "reason"),
    "action.succeeded": (Remark.Kind.SETTLEMENT, "note"),
    "action.failed": (Remark.Kind.SETTLEMENT, "note"),
}
REASON_KINDS = sorted({kind for kind, _ in _REASONS.values()})


class Decision(NamedTuple):
    person: str | None = None
    at: datetime | None = None


class Approved(NamedTuple):
    person: str | None
    at: datetime
    digest: str
    confirmed: list[str]
    on_behalf_of: str | None
    teams: list[str]
    voided_at: datetime | None = None


@dataclass
class Replayed:
    # The permanent part of its `action.staged` event, and the personal part unless it is erased.
    staged: dict[str, Any]
    personal: dict[str, Any]
    # The detail of the last event that said what policy asks of it.
    assessment: dict[str, Any] = field(default_factory=dict)
    state: str = ""
    decision: Decision = field(default_factory=Decision)
    stop: Decision | None = None
    approvals: list[Approved] = field(default_factory=list)
    reasons: list[tuple[str, str]] = field(default_factory=list)
    reason_code: str = ""
    error_code: str = ""
    # Why it was cancelled, unless that is erased.
    cancellation: str | None = None
    reference: str = ""
    sent_attempts: list[int] = field(default_factory=list)
    # For each of those, who took it to carry out by hand, if anyone did.
    takers: list[str | None] = field(default_factory=list)
    first_sent_at: datetime | None = None
    finished_at: datetime | None = None

    def add(self, event: dict[str, Any], personal: dict[str, Any]) -> None:
        detail, actor, at = event["detail"], event["actor"], datetime.fromisoformat(event["at"])
        if "from" in detail and "to" in detail:
            self._move(detail, at)
        if event["type"] in _REASONS:
            kind, name = _REASONS[event["type"]]
            self.reasons += [(kind, personal[name])] if personal.get(name) else []
        match event["type"].removeprefix("action."):
            case "staged" | "reassessed":
                self.assessment = detail
            case "approval_given":
                seat = detail.get("on_behalf_of"), detail.get("teams", [])
                given = Approved(actor, at, detail["digest"], detail["confirmed"], *seat)
                self.approvals.append(given)
            case "approval_voided":
                self._void(detail["person"], at)
            case "approved" | "rejected" | "superseded":
                self.decision = Decision(actor, at)
                self.reason_code = detail.get("reason_code", "")
            case "returned":
                self.decision = Decision()
            case "cancelled":
                self.cancellation = personal.get("message")
                self.stop = Decision(actor, at) if detail["code"] == "stopped" else None
            case "held_up":
                self.error_code = detail["code"]
            case "offered":
                self.error_code = ""
            case "sent":
                self.takers.append(actor if event["actor_kind"] == "person" else None)
                self.sent_attempts.append(detail["attempt"])
                self.first_sent_at = self.first_sent_at or at
            case "released":
                self.first_sent_at = None

    def _move(self, detail: dict[str, Any], at: datetime) -> None:
        self.state, self.error_code = detail["to"], detail.get("code", "")
        self.finished_at = at if self.state in DONE else None
        if detail.get("source") == "person":
            # What a senior types does not replace the provider's own reference.
            self.reference = self.reference or detail["reference"]
            self.error_code = "settled" if self.state == State.FAILED else ""
        else:
            self.reference = detail.get("reference", self.reference)

    def _void(self, person: str, at: datetime) -> None:
        self.approvals = [
            one._replace(voided_at=at) if one.person == person and not one.voided_at else one
            for one in self.approvals
        ]


def replay(action_ids: Collection[str]) -> dict[str, Replayed]:
    """By id, those of these actions whose staging is in the log."""
    events = Event.objects.filter(among("action_id", action_ids), type__startswith="action.")
    # By id alone, PostgreSQL may walk the whole log to save itself the sorting.
    in_order = events.order_by("action_id", "id")
    parts = in_order.values_list("action_id", "canonical", "personal__canonical")
    replayed: dict[str, Replayed] = {}
    for id, permanent, private in parts.iterator(CHUNK):
        event, personal = json.loads(permanent), json.loads(private or "{}")
        if event["type"] == "action.staged":
            replayed.setdefault(id, Replayed(event, personal))
        if id in replayed:
            replayed[id].add(event, personal)
    return replayed
