"""One-time links that set a password.

Whoever opens a link becomes that person, so for anyone who decides or manages it comes in two
halves: the admin who asked holds the link, and the admin who agreed holds a code.
"""

import hashlib
import re
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import get_random_string

from approvals.access import people
from approvals.models import Role, User
from approvals.models.people import DECIDING_ROLES
from approvals.models.signin import SignInLink
from approvals.values.errors import Invalid, NotFound

LIFETIME = timedelta(days=3)
GUARDED_ROLES = frozenset({*DECIDING_ROLES, Role.ADMIN})


def new_key() -> str:
    return secrets.token_urlsafe(32)


def new_code() -> str:
    # Without the letters and digits that are mistaken for each other.
    return "-".join(get_random_string(4, "ACDEFGHJKMNPQRTUVWXY34679") for _ in range(3))


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(person: User, key_digest: str, *, code: str = "", by: User) -> None:
    """Replace the person's password and earlier link, in the caller's transaction."""
    person.set_unusable_password()
    person.save(update_fields=["password"])
    link = SignInLink(person=person, digest=key_digest, expires_at=timezone.now() + LIFETIME)
    link.code_digest = _code_digest(code) if code else ""
    link.save()
    people.record_about(person, "person.link_issued", by=by, needs_code=bool(code))
    people.end_connections(person, "sign_in_changed", by=by)


def find(key: str) -> SignInLink:
    """Looking does not use the link up, so a mail scanner cannot spoil it."""
    link = (
        SignInLink.objects.select_related("person")
        .filter(digest=digest_of(key), used_at=None, expires_at__gt=timezone.now())
        .first()
    )
    if not link or (GUARDED_ROLES & {*link.person.roles} and not link.code_digest):
        raise NotFound(
            "no_such_link",
            "This link has been used, has lapsed, or still waits for a second admin.",
        )
    return link


def accept(key: str, *, code: str, password: str) -> User:
    link = find(key)
    if link.code_digest and not secrets.compare_digest(link.code_digest, _code_digest(code)):
        raise Invalid("wrong_code", "That is not the code. Ask the admin who agreed to the link.")
    name, by = link.person.username, link.person.actor
    with transaction.atomic():
        # This hashes and only then takes the lock, under which the link is looked for again.
        person = people.set_password(name, password, by=by)
        link = find(key)
        link.used_at = timezone.now()
        link.save(update_fields=["used_at"])
        people.reset_second_factor(name, by=by)
    return person


def one_admin_could_be(person: User) -> bool:
    """Their password was set through a link that a single admin held."""
    return SignInLink.objects.filter(person=person, code_digest="").exists()


def _code_digest(typed: str) -> str:
    return digest_of(re.sub(r"[\W_]", "", typed).upper())
