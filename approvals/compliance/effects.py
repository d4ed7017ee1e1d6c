"""An irreversible action that left Secondkey, as its events tell it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from approvals.audit.snapshot import batches
from approvals.audit.subjects import among
from approvals.audit.wording import money_in
from approvals.models import Event
from approvals.values.money import Money
from approvals.values.states import Effect as Kind

# Any of these means that a call went out, or that the provider holds its effect.
LEFT = ("action.sent", "action.submitted", "action.succeeded")
_OUTCOMES = ("action.submitted", "action.succeeded", "action.failed", "action.unknown")
_READ = (
    *("action.staged", "action.reassessed", "action.approval_given", "action.approval_voided"),
    *("action.sent", "action.released", *_OUTCOMES),
    *("action.late_answer", "reconciliation.found"),
)


@dataclass
class Effect:
    # The first sign that it left.
    left: Event
    staged: Event | None
    approvals_needed: int
    required_roles: set[str]
    # Those that stood when it left.
    approvals: list[Event]
    required_teams: set[str] = field(default_factory=set)
    queue: str = ""
    outcome: str = "unknown"
    settled_by: str = ""
    references: set[str] = field(default_factory=set)
    calls: list[Event] = field(default_factory=list)
    # Reconciliation found it at the provider more than once.
    repeated: bool = False

    @property
    def action_id(self) -> str:
        return self.left.action_id

    @property
    def money(self) -> Money | None:
        return money_in(self.staged.detail) if self.staged else None

    @property
    def incoming(self) -> bool:
        return bool(self.staged and self.staged.detail.get("direction") == "in")

    @property
    def happened(self) -> bool:
        return self.outcome in ("succeeded", "submitted")


def people_of(approval: Event) -> list[str]:
    """Who gave it, and then whom they covered, if anyone. It had the last one's role and teams."""
    absent = approval.detail.get("on_behalf_of")
    return [approval.actor, absent] if absent else [approval.actor]


def effects_of(action_ids: Iterable[str]) -> Iterator[Effect]:
    for ids in batches(action_ids):
        events = Event.objects.filter(among("action_id", ids), type__in=_READ).order_by(
            "action_id", "id"
        )
        for _, history in groupby(events, key=lambda event: event.action_id):
            if effect := _replay(list(history)):
                yield effect


def _replay(history: list[Event]) -> Effect | None:
    staged = next((event for event in history if event.type == "action.staged"), None)
    start = next((place for place, event in enumerate(history) if event.type in LEFT), None)
    if start is None or (staged and staged.detail["effect"] != Kind.IRREVERSIBLE):
        return None
    # A call that surely did nothing can be followed by a new round of approvals.
    for place in range(start + 1, len(history)):
        if history[place].type in LEFT and _after_release(history[start:place]):
            start = place
    effect = Effect(history[start], staged, 1, set(), [])
    for event in history[:start]:
        if event.type == "action.approval_given":
            effect.approvals.append(event)
        elif event.type == "action.approval_voided":
            effect.approvals = [a for a in effect.approvals if a.actor != event.detail["person"]]
        elif event.type in ("action.staged", "action.reassessed"):
            effect.approvals_needed = max(effect.approvals_needed, event.detail["approvals_needed"])
            effect.required_roles.update(event.detail["required_roles"])
            effect.required_teams.update(event.detail.get("required_teams", ()))
            effect.queue = event.detail.get("queue", "")
    effect.calls = [event for event in history if event.type == "action.sent"]
    for event in history[start:]:
        if event.type == "action.released":
            effect.outcome = "not_sent"
        elif event.type in _OUTCOMES:
            effect.outcome = event.type.removeprefix("action.")
            effect.settled_by = event.actor if event.detail.get("source") == "person" else ""
            # What a person types as a reference need not be the provider's.
            if effect.happened and not effect.settled_by:
                effect.references.add(event.detail.get("reference", ""))
        elif event.type == "action.late_answer" and event.detail["outcome"] != "failed":
            effect.references.add(event.detail["reference"])
        elif event.type == "reconciliation.found":
            effect.repeated |= event.detail["kind"] == "repeated"
    effect.references.discard("")
    return effect


def _after_release(since_it_left: list[Event]) -> bool:
    return any(event.type == "action.released" for event in since_it_left)
