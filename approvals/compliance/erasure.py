"""Erases one customer's personal details. Amounts, decisions and every proof stay."""

from contextlib import suppress

from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from approvals.access.sent_forms import drop_replies
from approvals.audit.exports.stored import remove_for_erasure
from approvals.audit.keys import CannotSeal
from approvals.audit.record import record
from approvals.batches.uploads import remove_uploads_for_erasure
from approvals.compliance.holdings import Holdings, find_customer
from approvals.compliance.legal_holds import holds_against
from approvals.compliance.removal import lock_removals, remove
from approvals.models import (
    Action,
    Customer,
    CustomerToken,
)
from approvals.models.audit import Erasure
from approvals.models.batches import BatchRow
from approvals.models.threads import Transcript
from approvals.values.actors import SCHEDULER, Actor
from approvals.values.errors import Conflict, Invalid
from approvals.values.redaction import storable_text

MAX_REFERENCE_LENGTH = 200


def request_erasure(customer_id: str, *, by: Actor, reference: str = "") -> Erasure:
    """Erase now, or once no open action or legal hold is in the way. `done_at` tells which."""
    customer_id, reference = find_customer(customer_id), storable_text(reference.strip())
    if len(reference) > MAX_REFERENCE_LENGTH:
        raise Invalid("too_long", f"A reference can be {MAX_REFERENCE_LENGTH} characters at most.")
    with transaction.atomic():
        customer, _ = Customer.objects.get_or_create(id=customer_id)
        erasure, new = Erasure.objects.get_or_create(
            customer=customer,
            done_at=None,
            defaults={"requested_by": by.name, "reference": reference},
        )
        if new:
            detail = {"reference": reference}
            record("customer.erasure_requested", actor=by, customer=customer_id, detail=detail)
    _erase_if_free(erasure, by)
    return erasure


def withdraw_erasure(erasure_id: int, *, by: Actor) -> None:
    with transaction.atomic():
        erasure = Erasure.objects.select_for_update().filter(id=erasure_id, done_at=None).first()
        if not erasure:
            raise Conflict("not_waiting", "That erasure is no longer waiting.")
        record("customer.erasure_withdrawn", actor=by, customer=erasure.customer_id)
        erasure.delete()


def finish_erasures() -> None:
    for erasure in Erasure.objects.filter(done_at=None).order_by("id"):
        with suppress(CannotSeal):
            _erase_if_free(erasure, SCHEDULER)


def open_actions(customer_id: str) -> QuerySet[Action]:
    return Holdings(customer_id).open_actions()


def _erase_if_free(erasure: Erasure, by: Actor) -> None:
    try:
        with transaction.atomic():
            lock_removals()
            # A new action holds this row through its foreign key, so none can slip in.
            Customer.objects.select_for_update().get(id=erasure.customer_id)
            waiting = Erasure.objects.select_for_update().filter(id=erasure.id, done_at=None)
            if waiting and not open_actions(erasure.customer_id).exists():
                _erase(erasure, by)
    except OperationalError as error:
        # Somebody is working on one of their finished actions. The scheduler tries again.
        if not isinstance(error.__cause__, LockNotAvailable):
            raise


def _erase(erasure: Erasure, by: Actor) -> None:
    customer = erasure.customer_id
    held = Holdings(customer)
    if holds_against(held):
        return
    rows = dict(held.batch_rows().values_list("id", "status"))
    # A row that is still to be checked is an open action in the making.
    if BatchRow.Status.WAITING in rows.values():
        return
    actions = list(held.actions().select_for_update(nowait=True))
    theirs = [action.id for action in actions]
    if any(action.is_open for action in actions):
        return
    transcripts = Transcript.objects.filter(id__in=held.transcripts)
    # Locked first, so that no version arrives between listing the parts and deleting them.
    erased_transcripts = len(transcripts.select_for_update(nowait=True).values_list("id"))
    parts = held.event_parts(theirs)
    event = record(
        "customer.erased",
        actor=by,
        customer=customer,
        detail={
            "requested_by": erasure.requested_by,
            "reference": erasure.reference,
            "actions": len(actions),
            "events": len(parts),
            **({"transcripts": erased_transcripts} if erased_transcripts else {}),
        },
    )
    CustomerToken.objects.filter(customer=customer).update(email="", thread="", metadata={})
    remove_for_erasure()
    remove_uploads_for_erasure(by)
    drop_replies()
    now = timezone.now()
    Customer.objects.filter(id=customer).update(erased_at=now)
    Erasure.objects.filter(id=erasure.id).update(done_at=now)
    remove(
        actions,
        parts,
        held.transcripts,
        after=event,
        by=by,
        known_ids=held.subject.ids,
        batch_rows=rows,
    )
    erasure.done_at = now
