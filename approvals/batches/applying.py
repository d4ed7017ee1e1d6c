"""Carry a decision or a stop to a batch's rows, a few at a time. Any step may be repeated."""

from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from approvals.batches.clean_rows import rows_numbered
from approvals.batches.trail import record_about
from approvals.lifecycle.deciding import approving, decisions
from approvals.lifecycle.enforcement import RECHECKS_IN_A_TRANSACTION, recheck_all
from approvals.lifecycle.verdict import BATCH_STOPPED
from approvals.models import Action, Approval
from approvals.models.batches import Batch, BatchDecision, BatchRow
from approvals.values.actors import WORKER
from approvals.values.errors import Refusal
from approvals.values.states import UNSENT, WAITING, State

ROWS_IN_A_STEP = 25


def apply_some(batch: Batch, decision: BatchDecision) -> None:
    numbers = decision.numbers[decision.done : decision.done + ROWS_IN_A_STEP]
    rows = rows_numbered(batch, numbers)
    _apply_to(rows, decision)
    done = decision.done + len(numbers)
    skipped = decision.skipped + len(numbers) - _reached(decision, rows).count()
    is_last = done == len(decision.numbers)
    with transaction.atomic():
        unmoved = BatchDecision.objects.filter(id=decision.pk, done=decision.done)
        # From here on the reason is kept with each row, and is erased with it.
        ending = {"finished_at": Now(), "reason": ""} if is_last else {}
        if unmoved.update(done=done, skipped=skipped, **ending) and is_last:
            detail = {
                "decision": decision.pk,
                "person": decision.person.username,
                "applied": done - skipped,
                "skipped": skipped,
            }
            record_about(batch, "batch.decision_applied", WORKER, detail)
    decision.refresh_from_db(fields=["done", "skipped", "finished_at"])


def catch_up_beside(action_id: str) -> None:
    """Before a row is approved by itself, give its twins the decisions that were made first.

    Otherwise it could overtake a clean row that the worker has not reached, which would then be
    the duplicate and go back to people.
    """
    for decision in BatchDecision.objects.filter(batch__actions=action_id, finished_at=None):
        fingerprint = Action.objects.values_list("fingerprint", flat=True).get(id=action_id)
        ahead = rows_numbered(decision.batch, decision.numbers[decision.done :])
        twins = ahead.filter(action__fingerprint=fingerprint, action__with_batch=True)
        _apply_to(twins.exclude(action=action_id), decision)


def cancel_some(batch: Batch) -> bool:
    """For a stopped batch, whose rows the verdict already keeps from being sent."""
    unchecked = batch.rows.filter(status=BatchRow.Status.WAITING)
    unchecked.update(
        status=BatchRow.Status.REFUSED,
        code=BATCH_STOPPED.code,
        message="The batch was stopped before this row was checked.",
    )
    unsent = batch.actions.filter(state__in=UNSENT, first_sent_at=None)
    ids = list(unsent.values_list("id", flat=True)[:RECHECKS_IN_A_TRANSACTION])
    recheck_all(Action.objects.filter(id__in=ids))
    return bool(ids)


def _apply_to(rows: QuerySet[BatchRow], decision: BatchDecision) -> None:
    # What a killed worker had already done is left alone.
    to_do = rows.filter(action__state__in=WAITING).exclude(action__in=_reached(decision, rows))
    for id, digest in to_do.order_by("number").values_list("action_id", "action__digest"):
        # A refusal is in that row's own trail, and the row goes on waiting.
        with suppress(Refusal):
            _apply(decision, id, digest)


def _apply(decision: BatchDecision, action_id: str, digest: str) -> None:
    by, reason = decision.person, decision.reason
    if decision.kind == BatchDecision.Kind.APPROVE:
        holder = (decision.on_behalf_of or by).username
        approving.approve(
            action_id, by=by, digest=digest, reason=reason, covered_by=decision, approve_as=holder
        )
    else:
        code = decision.reason_code
        decisions.reject(action_id, by=by, digest=digest, reason=reason, code=code)


def _reached(decision: BatchDecision, rows: QuerySet[BatchRow]) -> QuerySet[Action, str]:
    """The ids of these rows' actions on which the person has had their say."""
    ids, person = list(rows.values_list("action", flat=True)), decision.person_id
    if decision.kind == BatchDecision.Kind.REJECT:
        actions = Action.objects.filter(id__in=ids, state=State.REJECTED, decided_by=person)
    else:
        given = Approval.objects.filter(action__in=ids, person=person, voided_at=None)
        actions = Action.objects.filter(id__in=given.values("action"))
    return actions.values_list("id", flat=True)
