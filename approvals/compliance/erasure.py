"""Erases one customer's personal details. Amounts, decisions and every proof stay."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pgtrigger
from django.db import OperationalError, connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from approvals.actors import SCHEDULER, Actor
from approvals.audit.entries import PARTS_ERASED
from approvals.audit.exports.stored import remove_for_erasure
from approvals.audit.keys import CannotSeal
from approvals.audit.record import record
from approvals.audit.sealing import ensure_sealed
from approvals.audit.snapshot import batches
from approvals.errors import Conflict, Invalid, NotFound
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
from approvals.models.triggers import ERASING
from approvals.redaction import is_storable, storable_text
from approvals.states import OPEN
from approvals.tools.refund_facts import RefundFacts

ERASED = "The details were erased."
MOST_REFERENCE = 200
# As many digests as fit in one cell of a spreadsheet.
PARTS_AN_EVENT = 400
# Their target is a user name, which an agent can also give as the id of a payment.
_ABOUT_STAFF = Q(type__startswith="signin.") | Q(type__startswith="person.")


def request_erasure(customer_id: str, *, by: Actor, reference: str = "") -> Erasure:
    """Erase now, or as soon as the customer has no open action. `done_at` tells which."""
    customer_id, reference = find_customer(customer_id), storable_text(reference.strip())
    if len(reference) > MOST_REFERENCE:
        raise Invalid("too_long", f"A reference can be {MOST_REFERENCE} characters at most.")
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


def find_customer(typed: str) -> str:
    id = typed.strip()
    # A guest's payment may only have been looked up. Other events have user names as targets.
    events = Q(customer=id) | Q(customer="", target=id, type__startswith="call.")
    if (
        id
        and is_storable(id)
        and (Event.objects.filter(events).exists() or _actions_of(id).exists())
    ):
        return id
    raise NotFound(
        "no_such_customer",
        f"Secondkey holds nothing on a customer {id[:100]!r}. "
        "Give the id exactly as it stands on one of their actions. For a guest, who has none, "
        "give the payment's.",
    )


def open_actions(customer_id: str) -> QuerySet[Action]:
    return _actions_of(customer_id).filter(state__in=OPEN).order_by("created_at")


def _actions_of(customer_id: str) -> QuerySet[Action]:
    """A guest has no id, and goes by that of their payment."""
    return Action.objects.filter(Q(customer=customer_id) | Q(customer=None, target=customer_id))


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
    actions = list(_actions_of(customer).select_for_update(nowait=True))
    theirs = [action.id for action in actions]
    if any(action.is_open for action in actions):
        return
    parts = _event_parts(customer, actions)
    event = record(
        "customer.erased",
        actor=by,
        customer=customer,
        detail={
            "requested_by": erasure.requested_by,
            "reference": erasure.reference,
            "actions": len(actions),
            "events": len(parts),
        },
    )
    for digests in batches(parts.values(), PARTS_AN_EVENT):
        event = record(PARTS_ERASED, actor=by, customer=customer, detail={"parts": digests})
    _allow_erasing(str(event.id))
    for ids in batches(parts):
        EventPersonal.objects.filter(event__in=ids).delete()
    ActionPersonal.objects.filter(action__in=theirs).delete()
    Remark.objects.filter(action__in=theirs).delete()
    with pgtrigger.ignore("approvals.Attempt:finished_is_final"):
        Attempt.objects.filter(action__in=theirs).exclude(message="").update(message="")
    CustomerToken.objects.filter(customer=customer).update(email="")
    for action in actions:
        Action.objects.filter(id=action.id).update(**_impersonal(action))
    _allow_erasing("")
    remove_for_erasure()
    now = timezone.now()
    Customer.objects.filter(id=customer).update(erased_at=now)
    Erasure.objects.filter(id=erasure.id).update(done_at=now)
    # In this transaction, so that no check ever sees the parts gone and their erasure unsealed.
    ensure_sealed(event.id)
    erasure.done_at = now


def _event_parts(customer: str, actions: list[Action]) -> dict[int, str]:
    """The digest of each personal part that concerns the customer, by event id."""
    parts = {}
    for condition in _concerning(customer, actions):
        events = Event.objects.filter(condition, personal__isnull=False).exclude(_ABOUT_STAFF)
        for id, canonical in events.values_list("id", "canonical").iterator():
            parts[id] = json.loads(canonical)["personal_digest"]
    return parts


def _concerning(customer: str, actions: list[Action]) -> Iterator[Q]:
    yield Q(customer=customer) | Q(customer="", target=customer)
    # A refused call or a search has no customer of its own, but may name theirs or their payments.
    events = Event.objects.filter(customer=customer).exclude(target="")
    names = {customer, *events.values_list("target", flat=True).distinct()}
    names.update(name for action in actions for name in (action.id, action.target) if name)
    for some in batches(sorted(names), 300):
        spelt = "|".join(re.escape(json.dumps(name, ensure_ascii=False)[1:-1]) for name in some)
        # Arguments that were too long to keep are stored as text, with their quotes escaped.
        quoted = rf'"(?:{spelt})\\?"'
        yield Q(customer="", action_id="") & (
            Q(target__in=some) | Q(personal__canonical__regex=quoted)
        )


def _impersonal(action: Action) -> dict[str, Any]:
    return {
        "facts": _amounts_only(action.facts),
        "staged_facts": _amounts_only(action.staged_facts),
        "warnings": [{**warning, "message": ERASED} for warning in action.warnings],
        "error": action.error and {"code": action.error.get("code"), "message": ERASED},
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
