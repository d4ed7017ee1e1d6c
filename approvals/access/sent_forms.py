"""Which of several identical requests is the first, across all web servers, and what it was told.

A row is the lock, since a view gives its connection back while it waits for a provider.
"""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models.functions import Now

from approvals.models.sent_forms import SentForm

# A first request that has not ended by then is taken to have died with its server.
LEASE = timedelta(minutes=2)


def begin(digest: str, *, page: str) -> bool:
    """Whether this request is the first. If so, it must end with `keep` or `forget`."""
    SentForm.objects.filter(digest=digest, expires_at__lte=Now()).delete()
    try:
        with transaction.atomic():
            SentForm.objects.create(digest=digest, page=page, expires_at=Now() + LEASE)
    except IntegrityError:
        return False
    return True


def reply_to(digest: str) -> bytes | None:
    """None if there is none yet, and empty if it is no longer kept."""
    answered = SentForm.objects.filter(digest=digest, reply__isnull=False)
    found = answered.values_list("reply", "reply_expires_at", Now()).first()
    if not found:
        return None
    reply, expires_at, now = found
    return bytes(reply) if now < expires_at else b""


def keep(
    digest: str, reply: bytes, *, page: str, kept_for: timedelta, known_for: timedelta
) -> None:
    # Only a page's latest form can be repeated: in claim, release, claim, the third is meant.
    SentForm.objects.filter(page=page, reply__isnull=False).delete()
    SentForm.objects.filter(digest=digest).update(
        reply=reply, reply_expires_at=Now() + kept_for, expires_at=Now() + known_for
    )


def forget(digest: str) -> None:
    SentForm.objects.filter(digest=digest).delete()


def drop_replies() -> None:
    """For an erasure: nobody here can read a reply to see whom it names."""
    SentForm.objects.filter(reply__gt=b"").update(reply=b"", reply_expires_at=Now())


def forget_old_forms() -> None:
    SentForm.objects.filter(expires_at__lte=Now()).delete()
    SentForm.objects.filter(reply__gt=b"", reply_expires_at__lte=Now()).update(reply=b"")
