"""A person decides a batch, or stops it. Only the decision is stored here: workers apply it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from approvals.agents.batch_view import no_such_batch, totals_of
from approvals.batches.clean_rows import Shown, as_shown, clean_actions, rows_numbered
from approvals.batches.terms import Terms, seats_to_approve, terms_of, why_not_decide
from approvals.batches.trail import record_about
from approvals.batches.visibility import require_access
from approvals.config.active import active
from approvals.lifecycle import locks
from approvals.lifecycle.deciding.confirming import require_second_factor, require_typed
from approvals.lifecycle.deciding.decisions import decider, rejection_reason
from approvals.lifecycle.refusals import typed_text
from approvals.models import Action, User
from approvals.models.batches import Batch, BatchDecision
from approvals.models.statements import change
from approvals.policy.seats import Seat
from approvals.runtime.clock import database_now
from approvals.runtime.wake import wake
from approvals.values.actors import Actor
from approvals.values.errors import Conflict, Refusal
from approvals.values.redaction import is_storable

Kind = BatchDecision.Kind


def approve(
    batch_id: str,
    *,
    by: User,
    rows: str,
    digest: str,
    reason: str = "",
    typed_totals: Mapping[str, str] | None = None,
    second_factor: bool = False,
    approve_as: str = "",
) -> BatchDecision:
    """Add one person's approval to each row that they were shown and that is still clean."""
    with _refusable("approve", batch_id, by.actor), transaction.atomic():
        batch, by = _locked(batch_id), decider(by)
        shown, actions = _still_open(batch, by, rows, digest)
        seats = seats_to_approve(batch, actions, by, active(), approve_as)
        if isinstance(seats, Refusal):
            raise seats
        # The totals to confirm are those on their screen, whatever has dropped out since.
        on_screen = Action.objects.filter(
            id__in=rows_numbered(batch, shown.numbers).values("action")
        )
        confirmed = _confirmations(terms_of(on_screen), typed_totals or {}, second_factor)
        reason = typed_text(reason, "reason")
        return _store(batch, seats[0], Kind.APPROVE, shown, reason=reason, confirmed=confirmed)


def reject(
    batch_id: str, *, by: User, rows: str, digest: str, reason: str = "", code: str = ""
) -> BatchDecision:
    """End the rows that they were shown. The agent is told the reason."""
    with _refusable("reject", batch_id, by.actor), transaction.atomic():
        batch, by = _locked(batch_id), decider(by)
        shown, _ = _still_open(batch, by, rows, digest)
        code, reason = rejection_reason(code, reason)
        return _store(batch, Seat(by), Kind.REJECT, shown, reason=reason, reason_code=code)


def stop(batch_id: str, *, by: User | Actor) -> Batch:
    """Once this commits, no more rows are staged or sent. Stopping twice is the same as once.

    Whoever can decide may stop it, and so may whoever asked for it.
    """
    person, actor = (by, by.actor) if isinstance(by, User) else (None, by)
    with _refusable("stop", batch_id, actor), transaction.atomic():
        now = locks.begin_exclusive_change().now
        batch = _locked(batch_id)
        if person and person.pk != batch.requested_by_id:
            require_access(decider(person), batch, active())
        if batch.stopped_at:
            return batch
        if batch.finished_at:
            raise Conflict("not_stoppable", "Every row has ended, so there is nothing to stop.")
        change(batch, stopped_at=now, stopped_by=person, due_at=now)
        record_about(batch, "batch.stopped", actor)
        wake("secondkey.tend_batch", batch.id, queue="background")
    return batch


def _locked(batch_id: str) -> Batch:
    batches = Batch.objects.select_for_update(no_key=True)
    batch = batches.filter(id=batch_id).first() if is_storable(batch_id) else None
    if batch is None:
        raise no_such_batch()
    return batch


def _still_open(batch: Batch, by: User, rows: str, digest: str) -> tuple[Shown, QuerySet[Action]]:
    require_access(by, batch, active())
    actions = clean_actions(batch)
    if refusal := why_not_decide(batch, actions, by):
        raise refusal
    shown = as_shown(batch, rows, digest)
    actions = actions.filter(id__in=rows_numbered(batch, shown.numbers).values("action"))
    if not actions.exists():
        raise Conflict("stale_page", "None of the rows that you saw still waits. Look again.")
    return shown, actions


def _confirmations(terms: Terms, typed_totals: Mapping[str, str], second_factor: bool) -> list[str]:
    for total in terms.totals if "amount" in terms.confirm else ():
        text = typed_totals.get(total.currency, "").strip()
        missing = f"Type the total in {total.currency} to confirm it."
        require_typed(text, total, missing=missing, but="these rows come to")
    require_second_factor(terms.confirm, second_factor)
    return terms.confirm


def _store(batch: Batch, seat: Seat, kind: Kind, shown: Shown, **more: object) -> BatchDecision:
    by = seat.person
    decision = batch.decisions.create(
        person=by,
        on_behalf_of=seat.absent,
        kind=kind,
        numbers=shown.numbers,
        digest=shown.digest,
        given_at=database_now(),
        **more,
    )
    covered = Action.objects.filter(id__in=rows_numbered(batch, shown.numbers).values("action"))
    detail = {
        "decision": decision.pk,
        "rows": len(shown.numbers),
        "digest": shown.digest,
        "totals": totals_of(covered),
        "roles": by.roles,
        **seat.detail,
        "confirmed": decision.confirmed,
        "reason_code": decision.reason_code,
    }
    type = "batch.approved" if kind == Kind.APPROVE else "batch.rejected"
    record_about(batch, type, by.actor, detail)
    wake("secondkey.tend_batch", batch.id, queue="background")
    return decision


@contextmanager
def _refusable(decision: str, batch_id: str, by: Actor) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        # Also if it is only hidden from them, though they are told that there is none.
        if is_storable(batch_id) and (batch := Batch.objects.filter(id=batch_id).first()):
            detail = {"decision": decision, "code": refusal.code}
            record_about(batch, "batch.decision_refused", by, detail)
        raise
