"""Which transcripts go when a customer is erased, and how to name one that is nobody's."""

import re
from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.audit.snapshot import batches
from approvals.audit.subjects import Subject
from approvals.audit.transcript_versions import STORED
from approvals.models import Action, Event
from approvals.models.threads import Transcript
from approvals.values.errors import Invalid


def transcripts_of(subject: Subject) -> set[str]:
    """Ids of those sent under their tokens, those of their actions, and others that name them."""
    their_action = _actions_in_thread().filter(subject.actions())
    threads = Action.objects.filter(subject.actions()).exclude(thread="").values("thread")
    found = [
        Transcript.objects.filter(Q(scope=subject.customer) & ~Q(scope="") | Q(id__in=subject.ids)),
        Transcript.objects.filter(Exists(their_action), thread__in=threads),
    ]
    return {id for some in found for id in some.values_list("id", flat=True)} | _naming(subject.ids)


def transcript_named(typed: str) -> str | None:
    """The id of the transcript with this id or thread name. It goes by that, like a guest."""
    found = list(Transcript.objects.filter(Q(id=typed) | Q(thread=typed)).defer("messages")[:6])
    if len(found) > 1:
        choices = ", ".join(f"{it.id} ({it.scope or it.agent_id})" for it in found[:5])
        raise Invalid(
            "several_threads",
            f"Several threads have that name, so nothing was erased. Give one's id: {choices}.",
        )
    if found and found[0].scope:
        raise Invalid(
            "not_a_guest",
            f"That thread belongs to the customer {found[0].scope}, so nothing was erased. "
            "To erase that customer, give their id.",
        )
    return found[0].id if found else None


def _naming(ids: Collection[str]) -> set[str]:
    """A plain key's thread that staged nothing is tied to a customer only by what it says."""
    loose = Transcript.objects.filter(~Exists(_actions_in_thread()), scope="").values("id")
    # In the log, so that a turn which a later version dropped counts too.
    versions = Event.objects.filter(type=STORED, target__in=loose)
    found: set[str] = set()
    for some in batches(sorted(ids), 300):
        # A short or numeric id would be found in text that has nothing to do with it.
        if spelt := "|".join(re.escape(id) for id in some if len(id) > 4 and not id.isdigit()):
            named = versions.filter(personal__canonical__regex=rf"(\W|\\[nrt])({spelt})\W")
            found.update(named.values_list("target", flat=True))
    return found


def _actions_in_thread() -> QuerySet[Action]:
    same = {name: OuterRef(name) for name in ("thread", "agent", "scope")}
    return Action.objects.filter(**same).exclude(thread="")
