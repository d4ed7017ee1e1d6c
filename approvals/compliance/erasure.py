"""Erases one customer's personal details. Amounts, decisions and every proof stay."""

from contextlib import suppress
from typing import Any

import pgtrigger
from django.db import OperationalError, connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from approvals.access.sent_forms import drop_replies
from approvals.audit.entries import PARTS_ERASED
from approvals.audit.exports.stored import remove_for_erasure
from approvals.audit.keys import CannotSeal
from approvals.audit.record import STAGED, record
from approvals.audit.sealing import ensure_sealed
from approvals.audit.snapshot import batches
from approvals.compliance.holdings import Holdings, find_customer
from approvals.models import (
    Action,
    ActionPersonal,
    Attempt,
    Customer,
    CustomerToken,
    Event,
    EventPersonal,
    Remark,
)
from approvals.models.audit import Erasure
from approvals.models.links import Link
from approvals.models.threads import Transcript
from approvals.models.triggers import ERASING
from approvals.policy.checks import impersonal
from approvals.tools.refunds import RefundFacts
from approvals.values.actors import SCHEDULER, Actor
from approvals.values.errors import Conflict, Invalid
from approvals.values.redaction import storable_text

ERASED = "The details were erased."
MAX_REFERENCE_LENGTH = 200
# As many digests as fit in one cell of a spreadsheet.
PARTS_AN_EVENT = 400


def request_erasure(customer_id: str, *, by: Actor, reference: str = "") -> Erasure:
    """Erase now, or as soon as the customer has no open action. `done_at` tells which."""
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
    for digests in batches(parts.values(), PARTS_AN_EVENT):
        event = record(PARTS_ERASED, actor=by, customer=customer, detail={"parts": digests})
    _allow_erasing(str(event.id))
    for ids in batches(parts):
        EventPersonal.objects.filter(event__in=ids).delete()
    _forget_mistaken_ids(list(parts), held)
    ActionPersonal.objects.filter(action__in=theirs).delete()
    Remark.objects.filter(action__in=theirs).delete()
    with pgtrigger.ignore("approvals.Attempt:finished_is_final"):
        Attempt.objects.filter(action__in=theirs).exclude(message="").update(message="")
    CustomerToken.objects.filter(customer=customer).update(email="", thread="", metadata={})
    transcripts.delete()
    staged = {it.action_id: it for it in Event.objects.filter(type=STAGED, action_id__in=theirs)}
    with pgtrigger.ignore("approvals.Action:payload_is_fixed"):
        for action in actions:
            columns = _impersonal(action) | _as_logged(action, staged.get(action.id))
            Action.objects.filter(id=action.id).update(**columns)
    _allow_erasing("")
    remove_for_erasure()
    drop_replies()
    now = timezone.now()
    Customer.objects.filter(id=customer).update(erased_at=now)
    Erasure.objects.filter(id=erasure.id).update(done_at=now)
    # In this transaction, so that no check ever sees the parts gone and their erasure unsealed.
    ensure_sealed(event.id)
    erasure.done_at = now


def _forget_mistaken_ids(events: list[int], held: Holdings) -> None:
    """What an agent gave as an id can be any text, such as a name."""
    of_an_event = Event.objects.filter(target=OuterRef("target")).exclude(target="")
    asked_for = Link.objects.filter(event__in=events, alias="", payment="", customer="")
    asked_for.exclude(target__in=held.subject.ids).filter(
        ~Exists(of_an_event), ~Exists(Action.objects.filter(id=OuterRef("target")))
    ).delete()


def _as_logged(action: Action, staged: Event | None) -> dict[str, Any]:
    """The payload without its erasable values, which is what the log keeps of it for good."""
    if staged is None:
        return {}
    return {
        "title": staged.detail["title"],
        "public_arguments": staged.detail["arguments"],
        "target": staged.target,
        "alias": action.alias if staged.target else "",
    }


def _impersonal(action: Action) -> dict[str, Any]:
    return {
        "facts": _amounts_only(action.facts),
        "staged_facts": _amounts_only(action.staged_facts),
        "warnings": [{**warning, "message": ERASED} for warning in action.warnings],
        "checks": impersonal(action.checks),
        "error": action.error and {"code": action.error.get("code"), "message": ERASED},
        "provider_url": "",
        "thread": "",
        "result": None,
        "undo": None,
    }


def _amounts_only(facts: dict[str, Any]) -> dict[str, Any]:
    try:
        return RefundFacts.model_validate(facts).model_dump()
    except ValueError:
        return {}


def _allow_erasing(event_id: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config(%s, %s, true)", [ERASING, event_id])
