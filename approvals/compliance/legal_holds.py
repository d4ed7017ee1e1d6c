"""A legal hold stops both retention and erasure, for a customer or for one action."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.audit.record import record
from approvals.audit.subjects import among, customers_of
from approvals.audit.transcript_versions import STORED
from approvals.compliance.holdings import Holdings, find_customer
from approvals.compliance.removal import lock_removals
from approvals.models import Action, Event
from approvals.models.legal_holds import LegalHold
from approvals.models.threads import Transcript
from approvals.policy.duplicates import request_of
from approvals.values.actors import Actor
from approvals.values.errors import Conflict, Invalid, NotFound, Refusal
from approvals.values.redaction import is_storable, mask, storable_text

MAX_REFERENCE_LENGTH = 200


@dataclass
class Held:
    """Ids of all that some holds keep."""

    actions: set[str] = field(default_factory=set)
    events: set[int] = field(default_factory=set)
    transcripts: set[str] = field(default_factory=set)
    batch_rows: set[int] = field(default_factory=set)


def in_force() -> QuerySet[LegalHold]:
    return LegalHold.objects.filter(released_at=None).order_by("id")


def place(id: str, *, by: Actor, reference: str) -> LegalHold:
    """`id` is an action's or a customer's. Each matter has a hold of its own."""
    reference = mask(storable_text(reference.strip()))
    if not 0 < len(reference) <= MAX_REFERENCE_LENGTH:
        raise Invalid(
            "reference_required",
            f"Name the matter that the hold is for, in at most {MAX_REFERENCE_LENGTH} characters.",
        )
    action = Action.objects.filter(id=id.strip().lower()).first() if is_storable(id) else None
    customer = "" if action else _customer_named(id)
    with transaction.atomic():
        lock_removals()
        hold, is_new = in_force().get_or_create(
            action=action,
            customer=customer,
            reference=reference,
            defaults={"placed_by": by.name, "placed_at": timezone.now()},
        )
        if is_new:
            _record("legal_hold.placed", hold, by)
    return hold


def release(hold_id: int, *, by: Actor) -> LegalHold:
    with transaction.atomic():
        hold = in_force().select_for_update().filter(id=hold_id).first()
        if hold is None:
            raise Conflict("not_in_force", "No hold with that number is in force.")
        hold.released_by, hold.released_at = by.name, timezone.now()
        hold.save()
        _record("legal_hold.released", hold, by)
    return hold


def kept_by(holds: Iterable[LegalHold]) -> Held:
    held = Held()
    for hold in holds:
        actions = _actions_under(hold)
        held.actions |= actions
        if hold.action:
            transcripts = _transcripts_of(hold.action)
            events = among("action_id", actions) | (among("target", transcripts) & Q(type=STORED))
            held.events.update(Event.objects.filter(events).values_list("id", flat=True))
        else:
            holdings = Holdings(hold.customer)
            transcripts = holdings.transcripts
            held.events.update(holdings.event_parts(actions))
            held.batch_rows.update(holdings.batch_rows().values_list("id", flat=True))
        held.transcripts.update(transcripts)
    return held


def holds_against(holdings: Holdings) -> list[LegalHold]:
    """Those that keep anything that this erasure would remove."""
    holds = list(in_force().select_related("action"))
    actions = set(holdings.actions().values_list("id", flat=True)) if holds else set()
    ids = {holdings.customer, *holdings.subject.ids, *actions}
    if direct := [hold for hold in holds if hold.subject in ids]:
        return direct
    # A search, a transcript or a refused row can be two customers' at once.
    parts = holdings.event_parts(actions) if holds else {}
    rows = set(holdings.batch_rows().values_list("id", flat=True)) if holds else set()
    kept = ((hold, kept_by([hold])) for hold in holds)
    return [hold for hold, held in kept if held.events & parts.keys() or held.batch_rows & rows]


def holds_on(action: Action) -> list[LegalHold]:
    return [hold for hold in in_force() if action.id in _actions_under(hold)]


def _customer_named(id: str) -> str:
    try:
        return find_customer(id)
    except Refusal:
        id = storable_text(id.strip())[:100]
    if owners := customers_of(id):
        raise Invalid("not_a_guest", f"{id} belongs to the customer {owners[0]}. Give their id.")
    raise NotFound("nothing_to_hold", f"No action or customer has the id {id!r}. Give it exactly.")


def _actions_under(hold: LegalHold) -> set[str]:
    """An action's amendments and undos are one story with it."""
    if not hold.action:
        return set(Holdings(hold.customer).actions().values_list("id", flat=True))
    first = request_of(hold.action.undo_of_id or hold.action.id)
    story = Q(id=first) | Q(id__startswith=f"{first}-") | Q(id=hold.action.id)
    ids = set(Action.objects.filter(story).values_list("id", flat=True))
    return ids | set(Action.objects.filter(undo_of__in=ids).values_list("id", flat=True))


def _transcripts_of(action: Action) -> list[str]:
    same = Transcript.objects.filter(
        thread=action.thread, agent=action.agent_id, scope=action.scope
    )
    return list(same.values_list("id", flat=True))


def _record(type: str, hold: LegalHold, by: Actor) -> None:
    detail = {"hold": hold.pk, "subject": hold.subject, "reference": hold.reference}
    record(type, actor=by, action=hold.action, customer=hold.customer, detail=detail)
