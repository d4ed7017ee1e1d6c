"""Sign-ins, failures and changes of second factor, as audit events."""

import time
from typing import Any

from allauth.account.authentication import get_authentication_records
from allauth.mfa import signals as mfa
from django.contrib.auth.signals import user_logged_in
from django.core.cache import cache
from django.dispatch import receiver
from django.http import HttpRequest

from approvals.access.people import record_about
from approvals.audit.record import record
from approvals.models import User
from approvals.values.actors import ANONYMOUS, Actor

SIGNED_IN_AT = "signed_in_at"
ADDED_DEVICE = "added_device"


def signed_in(request: HttpRequest, person: User) -> None:
    steps = get_authentication_records(request, person)
    methods = [step.get("type") or step.get("provider") or step["method"] for step in steps]
    # allauth knows every method but ours.
    methods = methods or ["link"]
    _record(request, "signin.succeeded", person.actor, person, methods=methods)


def signed_out(request: HttpRequest, person: User, why: str) -> None:
    _record(request, "signin.ended", person.actor, person, code=why)


def failed(request: HttpRequest, code: str, person: User | None = None) -> None:
    """What was typed is never kept: an unknown name is often a password in the wrong field.

    Wrong guesses for a person are few, because they are throttled. Every other failure can be
    repeated at will, so it is recorded once a minute.
    """
    name = person.username if person else ""
    is_guess = person and code in ("wrong_password", "wrong_second_factor")
    if is_guess or cache.add(f"failed:{code}:{name}", True, timeout=60):
        _record(request, "signin.failed", ANONYMOUS, person, code=code)


@receiver(user_logged_in)
def _start_clock(request: HttpRequest, **_: Any) -> None:
    request.session[SIGNED_IN_AT] = time.time()


@receiver(mfa.authentication_failed)
def _wrong_second_factor(request: HttpRequest, user: User, **_: Any) -> None:
    failed(request, "wrong_second_factor", user)


@receiver(mfa.authenticator_used)
def _confirmed(request: HttpRequest, user: User, authenticator: Any, **how: Any) -> None:
    if how["reauthenticated"]:
        _record(request, "signin.confirmed", user.actor, user, methods=[authenticator.type])


@receiver([mfa.authenticator_added, mfa.authenticator_reset])
def _added(request: HttpRequest, user: User, authenticator: Any, **_: Any) -> None:
    request.session[ADDED_DEVICE] = True
    record_about(user, "person.second_factor_added", by=user, kind=authenticator.type)


@receiver(mfa.authenticator_removed)
def _removed(user: User, authenticator: Any, **_: Any) -> None:
    record_about(user, "person.second_factor_removed", by=user, kind=authenticator.type)


def _record(
    request: HttpRequest, type: str, actor: Actor, person: User | None, **detail: Any
) -> None:
    name = person.username if person else ""
    record(
        type,
        actor=actor,
        target=name,
        detail={"person": name, **detail},
        personal={"address": request.META.get("REMOTE_ADDR", "")},
    )
