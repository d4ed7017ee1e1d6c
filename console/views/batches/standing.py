"""Where a batch stands, and what this person can do about it."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Count, Min

from approvals.batches.clean_rows import Shown, clean_actions, shown_now
from approvals.batches.groups import Kind, groups_of
from approvals.batches.sending import is_held_back
from approvals.batches.terms import Terms, seats_to_approve, terms_of, who_can, why_not_decide
from approvals.batches.visibility import rows_for
from approvals.config.resolved import Config
from approvals.models import Approval, User
from approvals.models.batches import Batch
from approvals.policy.authority import deciders
from approvals.policy.seats import Seat
from approvals.policy.visibility import visible_to
from approvals.values.errors import Refusal
from approvals.values.states import State
from console.text import words
from console.views.batches.phase import phase_of
from console.views.review import summary
from console.views.review.evidence import links_in

MAX_PEOPLE_NAMED = 8


class Progress(NamedTuple):
    label: str
    done: int
    of: int


@dataclass(frozen=True)
class Offer:
    """The decision that the page puts to this person."""

    shown: Shown
    terms: Terms
    seats: list[Seat]
    why_not: Refusal | None
    who_can: list[User]
    # Each person whose approval stands on some of these rows, and on how many.
    approved_by: list[tuple[str, int]]
    expires_at: datetime | None


class Standing:
    def __init__(self, batch: Batch, viewer: User, config: Config) -> None:
        self.batch, self.viewer, self.config = batch, viewer, config
        self.tool = config.tools.get(batch.tool)
        self.rows = rows_for(batch, viewer, config)
        self.groups = groups_of(self.rows)
        self.counts = {kind: group.count for kind, group in self.groups.items()}
        self.decisions = list(batch.decisions.select_related("person", "on_behalf_of"))
        self.phase = phase_of(batch, self.counts, self.decisions)

    @property
    def hidden_rows(self) -> int:
        return self.batch.row_count - sum(self.counts.values())

    @cached_property
    def offer(self) -> Offer | None:
        if not (self.batch.checked_at and self.counts[Kind.CLEAN] and self.viewer.roles):
            return None
        actions, viewer, config = clean_actions(self.batch), self.viewer, self.config
        # Whoever sent it can follow it even into a queue that is hidden from them.
        is_hidden = (visible := visible_to(viewer, config)) and actions.exclude(visible).exists()
        if is_hidden or why_not_decide(self.batch, actions, viewer):
            return None
        terms = terms_of(actions)
        seats = seats_to_approve(self.batch, actions, viewer, config)
        why_not = seats if isinstance(seats, Refusal) else None
        given = Approval.objects.filter(action__in=actions, voided_at=None)
        by_person = given.values_list("person__username").annotate(Count("id"))
        return Offer(
            shown=shown_now(self.batch),
            terms=terms,
            seats=[] if isinstance(seats, Refusal) else seats,
            why_not=why_not,
            who_can=self._who_can(terms) if why_not else [],
            approved_by=sorted(by_person),
            expires_at=actions.filter(paused_at=None).aggregate(first=Min("expires_at"))["first"],
        )

    def _who_can(self, terms: Terms) -> list[User]:
        others = [person for person in deciders() if person != self.viewer]
        return who_can(others, terms, self.config)[:MAX_PEOPLE_NAMED]

    @property
    def progress(self) -> list[Progress]:
        batch, counts = self.batch, self.counts
        if not batch.checked_at:
            checked = batch.row_count - counts[Kind.UNCHECKED]
            label = "Checking rows" if counts[Kind.UNCHECKED] else "Applying rules to the total"
            return [] if batch.stopped_at else [Progress(label, checked, batch.row_count)]
        bars = [
            Progress(f"Applying the decision of {each.person}", each.done, len(each.numbers))
            for each in self.decisions
            if not each.finished_at
        ]
        if counts[Kind.UNDER_WAY] and not batch.stopped_at:
            ended = counts[Kind.SUCCEEDED] + counts[Kind.TROUBLED]
            bars.append(Progress("Sending", ended, ended + counts[Kind.UNDER_WAY]))
        return bars

    @cached_property
    def hold_up(self) -> str:
        """Why the progress bar stands still, if there is a known cause."""
        batch = self.batch
        if batch.stopped_at:
            return ""
        if batch.held_by and not batch.checked_at:
            cause = words(batch.held_by).lower()
            return (
                f"The next row cannot be checked just now ({cause}). It is tried again by itself."
            )
        if not self.counts[Kind.UNDER_WAY]:
            return ""
        if is_held_back(batch.id):
            return "Several rows got no clear answer, so the rest wait until those are settled."
        paused = batch.actions.filter(state=State.APPROVED, paused_at__isnull=False)
        if paused.exists():
            return "Sending is paused, so approved rows wait."
        by_hand = batch.actions.filter(
            state=State.APPROVED, connector__in=list(self.config.by_hand)
        )
        if by_hand.exists():
            return "People carry these rows out, one at a time, from “By hand” in the queue."
        return ""

    @property
    def can_stop(self) -> bool:
        batch, viewer = self.batch, self.viewer
        is_going = not batch.stopped_at and not batch.finished_at
        return is_going and (viewer.decides or viewer.pk == batch.requested_by_id)

    @property
    def summary(self) -> dict[str, Any] | None:
        text = self.batch.personal.get("case", {}).get("summary", "")
        return {"html": summary.readable(text), "is_long": summary.is_long(text)} if text else None

    @property
    def links(self) -> list[dict[str, str]]:
        return links_in(self.batch.personal.get("case", {}))

    @property
    def guidance(self) -> dict[str, Any] | None:
        return summary.guidance(self.tool.guidance) if self.tool and self.tool.guidance else None

    @property
    def version(self) -> str:
        """Changes whenever the page would."""
        applied = [(each.done, each.finished_at) for each in self.decisions]
        return _digest(self.phase, self.counts, applied, self.hold_up, self.config.number)

    @property
    def offer_version(self) -> str:
        """Changes whenever deciding would mean something other than what the person has read."""
        clean = self.groups[Kind.CLEAN]
        decided = len(self.decisions), self.batch.stopped_at
        return _digest(clean.count, clean.totals, decided, self.config.number)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
