"""What Secondkey holds on one customer: what an erasure removes, and what it has to leave."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils.text import get_text_list

from approvals.audit.record import STAGED
from approvals.audit.subjects import (
    ABOUT_ERASURE,
    ABOUT_STAFF,
    Subject,
    among,
    customers_of,
    payment_of,
)
from approvals.audit.transcript_versions import STORED
from approvals.compliance.held_batches import patterns_for, rows_naming
from approvals.compliance.held_transcripts import transcript_named, transcripts_of
from approvals.config.active import active, version
from approvals.models import Action, ActionPersonal, CustomerToken, Event, Remark
from approvals.models.batches import BatchRow
from approvals.models.links import Link
from approvals.providers.ownership import ask_whose
from approvals.values.errors import Busy, Invalid, NotFound
from approvals.values.redaction import is_storable
from approvals.values.states import OPEN, State

_DIGEST = re.compile("[0-9a-f]{64}")


class Remnant(NamedTuple):
    """Text in the permanent part of an event, which nothing can take out."""

    name: str
    text: str
    # The first event that has it.
    event_id: int


def find_customer(typed: str) -> str:
    """The id to erase under. A guest has none, and goes by that of their payment."""
    id = typed.strip()
    if id and is_storable(id):
        if _is_customer(id):
            return id
        payment = Holdings(payment_of(id))
        about_it = payment.events().exclude(type=STORED)
        is_named = about_it.exists() or payment.batch_rows().exists()
        is_held = is_named and not Action.objects.filter(id=id).exists()
        if is_held and not customers_of(id) and not _provider_has_said(payment):
            # A search or a refused call names a payment without showing whose it is.
            with suppress(Busy):
                ask_whose(active(), payment.customer)
        if owners := customers_of(id):
            raise Invalid(
                "not_a_guest",
                f"{id} belongs to the customer {get_text_list([*owners[:5]], 'and')}, so nothing "
                "was erased. To erase that customer, give their id.",
            )
        if is_held:
            return payment.customer
        if transcript := transcript_named(id):
            return transcript
    raise NotFound(
        "no_such_customer",
        f"Secondkey holds nothing on a customer {id[:100]!r}. "
        "Give the id exactly as it stands on one of their actions. For a guest, who has none, "
        "give the payment's, or the name of a thread that staged nothing.",
    )


def _provider_has_said(payment: "Holdings") -> bool:
    asked = Link.objects.filter(target=payment.customer, event=None)
    return payment.actions().exists() or asked.exists()


def _is_customer(id: str) -> bool:
    events = Event.objects.filter(customer=id).exclude(ABOUT_ERASURE)
    return events.exists() or Link.objects.filter(customer=id).exists()


class Holdings:
    def __init__(self, customer: str) -> None:
        self.customer = customer
        self.is_guest = not _is_customer(customer)
        if self.is_guest:
            subject = Subject(Subject.of_payment(customer).ids, customer)
        else:
            subject = Subject.of_customer(customer)
        self.subject = replace(subject, also=_moved_by_edits(subject))

    def actions(self) -> QuerySet[Action]:
        return Action.objects.filter(self.subject.actions())

    def open_actions(self) -> QuerySet[Action]:
        return self.actions().filter(state__in=OPEN).order_by("created_at")

    def events(self) -> QuerySet[Event]:
        return Event.objects.filter(self.subject.events())

    def batch_rows(self) -> QuerySet[BatchRow]:
        """Those with no action, which hold what was asked themselves."""
        return rows_naming(self.customer, self.subject.ids)

    @cached_property
    def transcripts(self) -> list[str]:
        return sorted(transcripts_of(self.subject))

    def event_parts(self, actions: Collection[str]) -> dict[int, str]:
        """The digest of each personal part to remove with these actions, by event id."""
        # A guest has no row to lock, so an action of theirs may have been staged just now.
        wanted = {"", *actions}
        return {
            id: json.loads(canonical)["personal_digest"]
            for events in self._with_personal_parts(actions)
            for id, action, canonical in events.values_list(
                "id", "action_id", "canonical"
            ).iterator()
            if action in wanted
        }

    @cached_property
    def removable(self) -> dict[str, int]:
        """How much there is of each kind of thing that an erasure would remove now."""
        actions = list(self.actions().values_list("id", flat=True))
        types: dict[int, str] = {}
        for events in self._with_personal_parts(actions):
            types.update(events.values_list("id", "type"))
        families = Counter(type.partition(".")[0] for type in types.values())
        calls, notes = families["call"], families["reconciliation"]
        tokens = CustomerToken.objects.filter(customer=self.customer).exclude(email="")
        counts = {
            "Actions with a case, personal arguments or facts": (
                ActionPersonal.objects.filter(action__in=actions).count()
            ),
            "Reasons, notes, questions and answers": (
                Remark.objects.filter(action__in=actions).count()
            ),
            "Reads, previews and refused calls": calls,
            "Rows of batches that were not staged": self.batch_rows().count(),
            "Transcripts, with all their versions": len(self.transcripts),
            "Notes on reconciliation findings": notes,
            "Personal parts of other events": len(types) - calls - notes - families["transcript"],
            "Email addresses in tokens": tokens.count(),
        }
        return {what: count for what, count in counts.items() if count}

    @cached_property
    def remnants(self) -> list[Remnant]:
        """Each text that stays and is neither one of their ids nor one of a tool's fixed words."""
        found: dict[str, Remnant] = {}
        events = self.events().exclude(ABOUT_ERASURE).exclude(type=STORED)
        for event in events.filter(type=STAGED).order_by("id").iterator():
            for name, text in _free_text(event):
                found.setdefault(text, Remnant(name, text, event.id))
        # Such as a document's path, or a name that an agent gave as an id or as a tool.
        made_up = events.filter(type__startswith="call.").exclude(tool__in=list(active().tools))
        for column, some in (("target", events), ("tool", made_up)):
            firsts = some.exclude(**{column: ""}).order_by(column, "id").distinct(column)
            for text, id in firsts.values_list(column, "id"):
                found.setdefault(text, Remnant(column, text, id))
        return [each for each in found.values() if each.text not in self.subject.ids]

    def _with_personal_parts(self, actions: Collection[str]) -> Iterator[QuerySet[Event]]:
        yield self.events().filter(personal__isnull=False)
        yield Event.objects.filter(
            among("target", self.transcripts), type=STORED, personal__isnull=False
        )
        # A search across customers is about none of them, but a row of it may be theirs.
        nobodys = Event.objects.filter(customer="", action_id="").exclude(ABOUT_STAFF)
        nobodys = nobodys.exclude(type=STORED)
        for pattern in patterns_for({*self.subject.ids, *actions}):
            yield nobodys.filter(personal__canonical__regex=pattern)


def _moved_by_edits(subject: Subject) -> frozenset[str]:
    """Other versions of its requests. They share a case and notes, whatever their target."""
    own = Action.objects.filter(subject.actions())
    found = set(
        own.filter(Q(state=State.SUPERSEDED) | ~Q(amends=None)).values_list("id", flat=True)
    )
    moved, newest = set[str](), found
    while newest:
        beside = Action.objects.filter(amends__in=newest).values_list("id", flat=True)
        before = Action.objects.filter(id__in=newest).exclude(amends=None).values_list("amends")
        newest = {*beside, *(id for (id,) in before)} - found - moved
        moved |= newest
    return frozenset(moved)


def _free_text(staged: Event) -> Iterator[tuple[str, str]]:
    detail = staged.detail
    tool = version(detail["config_version"]).tools.get(staged.tool)
    fields = tool.arguments.get("properties", {}) if tool else {}
    for name, value in (*detail["arguments"].items(), *detail["pinned"].items()):
        is_a_choice = isinstance(fields.get(name), dict) and "enum" in fields[name]
        if not is_a_choice and value != detail.get("currency"):
            yield from ((name, text) for text in _texts(value))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str) and value and not _DIGEST.fullmatch(value):
        yield value
