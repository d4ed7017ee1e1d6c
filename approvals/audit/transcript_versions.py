"""Each version of a transcript is one event, which holds only what differs from the one before."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection

import rfc8785
from django.db.models import Exists, OuterRef, QuerySet

from approvals.audit.findings import Broken
from approvals.audit.subjects import among
from approvals.models import Event, EventPersonal
from approvals.models.threads import Transcript

STORED = "transcript.stored"

Message = dict[str, str]
# A new message, or [start, stop] for a run of the version before.
Part = Message | list[int]


def digest_of(salt: str, messages: list[Message]) -> str:
    return hashlib.sha256(salt.encode() + rfc8785.dumps(messages)).hexdigest()


def parts_of(messages: list[Message], before: list[Message]) -> list[Part]:
    """Stays small when turns are added, old ones dropped, or a system prompt rewritten."""
    places = defaultdict(list)
    for place, message in enumerate(before):
        places[message["role"], message["text"]].append(place)
    parts: list[Part] = []
    for message in messages:
        same = places[message["role"], message["text"]]
        run = parts[-1] if parts and isinstance(parts[-1], list) else None
        if not same:
            parts.append(message)
        elif run and before[run[1] : run[1] + 1] == [message]:
            run[1] += 1
        else:
            # A repeated "Yes" may start a run in the wrong place. The next message corrects it.
            place = same[bisect_left(same, run[1] if run else 0) % len(same)]
            parts.append([place, place + 1])
    return parts


def messages_at(transcript_id: str, version: int) -> list[Message] | None:
    """From the log alone. None if there is no such version, or it is erased."""
    messages: list[Message] = []
    for event in _events(transcript_id).select_related("personal").iterator(100):
        if not event.personal_detail:
            break
        messages = [
            message
            for part in event.personal_detail["parts"]
            for message in (messages[slice(*part)] if isinstance(part, list) else [part])
        ]
        if event.detail["version"] == version:
            return messages
    return None


def compare_transcripts(only: Collection[str] | None = None) -> None:
    """Raises Broken if a transcript that reviewers are shown is not the log's last version."""
    kept = Exists(EventPersonal.objects.filter(event=OuterRef("id")))
    in_table = Exists(Transcript.objects.filter(id=OuterRef("target")))
    events, rows = Event.objects.filter(type=STORED), Transcript.objects.all()
    if only is not None:
        rows = rows.filter(id__in=only)
        # For a long list, PostgreSQL would also read the index of every event of this type.
        events = events.filter(among("target", set(only) - set(rows.values_list("id", flat=True))))
    # Not `first`, whose ordering would have PostgreSQL walk every event.
    if lost := min(events.filter(kept, ~in_table).values_list("id", "target"), default=None):
        raise Broken(f"Transcript {lost[1]} is in the log, and was removed from its table.")
    for row in rows.select_related("person").iterator(20):
        if not _agrees(row):
            raise Broken(f"Transcript {row.id[:60]!a} differs from the log.")


def _agrees(row: Transcript) -> bool:
    last = _events(row.id).last()
    try:
        return last is not None and (
            last.detail["version"] == row.version
            and last.detail["digest"] == row.digest == digest_of(row.salt, row.messages)
            and [last.agent, last.customer, last.detail.get("acting_for")]
            == [row.agent_id, row.scope, row.person.username if row.person else None]
            and last.detail["thread_digest"] == thread_digest(row.salt, row.thread)
        )
    except ValueError:
        return False


def thread_digest(salt: str, thread: str) -> str:
    return hashlib.sha256((salt + thread).encode()).hexdigest()


def _events(transcript_id: str) -> QuerySet[Event]:
    return Event.objects.filter(type=STORED, target=transcript_id).order_by("id")
