"""Where a batch stands, in a word or two."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from approvals.batches.groups import Kind
from approvals.models.batches import Batch, BatchDecision


class Phase(NamedTuple):
    label: str
    tone: str


def phase_of(batch: Batch, counts: Mapping[Kind, int], decisions: Sequence[BatchDecision]) -> Phase:
    if batch.stopped_at:
        return Phase("Stopped", "muted")
    if not batch.checked_at:
        return Phase("Checking", "info")
    if any(not decision.finished_at for decision in decisions):
        return Phase("Applying a decision", "info")
    if counts[Kind.CLEAN]:
        return Phase("Waiting for a decision", "accent")
    if counts[Kind.UNDER_WAY]:
        return Phase("Sending", "info")
    if counts[Kind.SET_APART]:
        return Phase("Rows wait in the queue", "neutral")
    if counts[Kind.TROUBLED]:
        return Phase("Rows failed or are in doubt", "warning")
    if any(decision.kind == BatchDecision.Kind.REJECT for decision in decisions):
        return Phase("Rejected", "muted")
    # Not green: its rows may as well have been refused, or have expired.
    return Phase("Finished" if batch.finished_at else "Finishing", "neutral")
