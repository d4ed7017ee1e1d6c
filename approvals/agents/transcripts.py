"""A thread's conversation, as its application supplies it. None of it is verified."""

import secrets
from collections.abc import Sequence

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.audit.record import record
from approvals.audit.transcript_versions import STORED, Message, digest_of, parts_of, thread_digest
from approvals.models import Action
from approvals.models.threads import Transcript
from approvals.policy.menu import Caller
from approvals.providers.calling import MAX_ID_LENGTH
from approvals.values.errors import Forbidden
from approvals.values.redaction import storable_text
from approvals.values.ties import checked_thread, invalid_field


def transcript_of(action: Action) -> Transcript | None:
    """The current one. Its `id`, `version` and `digest` name the `messages` that were shown."""
    return transcripts_of(action).first()


def transcripts_of(action: Action) -> QuerySet[Transcript]:
    """At most one, for a caller that does not want its messages loaded."""
    if not action.thread:
        return Transcript.objects.none()
    first = action
    while first.undo_of:
        first = first.undo_of
    return Transcript.objects.filter(
        thread=action.thread,
        agent=action.agent_id,
        scope=action.scope,
        person=first.requested_by_id,
    )


def put_transcript(
    caller: Caller, thread: str, messages: Sequence[Message], customer: str = ""
) -> Transcript:
    """Replace it. The same messages again make no new version."""
    thread, scope = _own_thread(caller, thread), _scope(caller, customer)
    masked = [{"role": each["role"], "text": _masked(each["text"])} for each in messages]
    whose = {"agent": caller.agent, "scope": scope, "person": caller.person, "thread": thread}
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
        transcript, _ = Transcript.objects.select_for_update().get_or_create(
            **whose,
            defaults={
                "id": f"thr_{secrets.token_hex(12)}",
                "salt": secrets.token_hex(16),
                "version": 0,
                "messages": [],
                "updated_at": timezone.now(),
            },
        )
        if not transcript.version or masked != transcript.messages:
            _add_version(transcript, masked, caller)
    return transcript


def _add_version(transcript: Transcript, messages: list[Message], caller: Caller) -> None:
    parts = parts_of(messages, transcript.messages)
    transcript.version += 1
    transcript.messages, transcript.updated_at = messages, timezone.now()
    transcript.digest = digest_of(transcript.salt, messages)
    transcript.save(update_fields=["version", "messages", "updated_at", "digest"])
    record(
        STORED,
        actor=caller.actor,
        agent=caller.agent.name,
        target=transcript.id,
        customer=transcript.scope,
        detail={
            "version": transcript.version,
            "digest": transcript.digest,
            "thread_digest": thread_digest(transcript.salt, transcript.thread),
            "messages": len(messages),
        },
        personal={"thread": transcript.thread, "salt": transcript.salt, "parts": parts},
    )


def _masked(text: str) -> str:
    """The log masks it again, and must then find nothing, or its copy would miss the digest."""
    while (masked := storable_text(text)) != text:
        text = masked
    return text


def _own_thread(caller: Caller, named: str) -> str:
    if not (thread := checked_thread(named)):
        raise invalid_field("thread", "name it in the path")
    if caller.thread not in ("", thread):
        raise Forbidden("not_granted", "This token was minted for another thread.")
    return thread


def _scope(caller: Caller, customer: str) -> str:
    if not caller.is_host:
        if customer not in ("", caller.customer):
            raise invalid_field("customer", "only a per-customer key names one: leave it out")
        return caller.customer or ""
    if not 0 < len(customer) <= MAX_ID_LENGTH or storable_text(customer) != customer:
        advice = "each customer has threads of their own: give their id, or send with their token"
        raise invalid_field("customer", advice)
    return customer
