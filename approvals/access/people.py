"""Changes to people, made at once. The console goes through `second_admin`, which may hold them."""

import re
from collections.abc import Iterable
from typing import Any

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals.access import connections
from approvals.access.merging import merged
from approvals.audit.record import record
from approvals.controls.console_changes import overtake
from approvals.lifecycle.enforcement import recheck_all
from approvals.lifecycle.locks import begin_exclusive_change
from approvals.models import Action, Approval, Role, User
from approvals.models.proposals import ConfigProposal
from approvals.models.signin import AccessRequest, SignInLink
from approvals.values.actors import SHELL, Actor
from approvals.values.errors import Conflict, Invalid, NotFound
from approvals.values.teams import team_list

# ASCII only, so that no name can pass for another in the audit log.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@+-]{0,149}")
MAX_SUBJECT_LENGTH = 191  # the width of allauth's column
IDENTITY_PROVIDER = Actor("provider", "single sign-on")

Limits = dict[str, dict[str, int]]
# None is the shell.
By = User | Actor | None


def add_person(
    name: str,
    *,
    roles: Iterable[str],
    password: str | None,
    by: By,
    email: str = "",
    full_name: str = "",
    teams: Iterable[str] = (),
) -> User:
    """With no password, the person gets in by a link or by single sign-on."""
    name = name.strip()
    if not NAME.fullmatch(name):
        raise Invalid(
            "invalid_name",
            f"{name[:200]!r} cannot be a user name. Use up to 150 letters (a to z), digits and "
            "@ . + - _, starting with a letter or digit.",
        )
    if email and not is_email(email):
        raise Invalid("invalid_email", f"{email[:200]!r} is not an email address.")
    person = User(username=name, roles=role_list(roles), email=email, first_name=full_name[:150])
    person.teams = team_list(teams)
    if password is not None:
        check_password(password, person)
    person.set_password(password)
    with transaction.atomic():
        begin_exclusive_change()
        if User.objects.filter(username__iexact=name).exists():
            raise Conflict("name_taken", f"There is already a person named {name}.")
        person.save()
        record_about(person, "person.created", by=by, **standing(person))
    return person


def update_person(
    name: str,
    *,
    by: By,
    roles: Iterable[str] | None = None,
    limits: Limits | None = None,
    active: bool | None = None,
    teams: Iterable[str] | None = None,
    **detail: Any,
) -> User:
    """Change what is given. What waits for a second admin still does, unless this overrules it."""
    with transaction.atomic():
        begin_exclusive_change()
        person = find_person(name)
        before = standing(person)
        person.roles = person.roles if roles is None else role_list(roles)
        person.limits = person.limits if limits is None else limits
        person.is_active = person.is_active if active is None else active
        person.teams = person.teams if teams is None else team_list(teams)
        if standing(person) == before:
            return person
        person.save(update_fields=["roles", "limits", "is_active", "teams"])
        record_about(person, "person.updated", by=by, **standing(person), **detail)
        _carry_requests_over(person, before, by=by)
        if not person.is_active:
            SignInLink.objects.filter(person=person).update(expires_at=timezone.now())
            _end_sessions(person)
            end_connections(person, "deactivated", by=by)
    theirs = Approval.objects.filter(Q(person=person) | Q(on_behalf_of=person), voided_at=None)
    recheck_all(Action.objects.filter(id__in=theirs.values("action")))
    return person


def set_password(name: str, password: str, *, by: By) -> User:
    """Also ends the person's sessions and connections, which are tied to the old password."""
    person = find_person(name)
    refuse_single_sign_on(person)
    check_password(password, person)
    person.set_password(password)
    with transaction.atomic():
        begin_exclusive_change()
        if isinstance(by, User) and by.password != find_person(by.username).password:
            raise Conflict("signed_out", "Your sign-in was reset meanwhile. Sign in again.")
        person.save(update_fields=["password"])
        if by is None:
            SignInLink.objects.filter(person=person).delete()
        record_about(person, "person.password_set", by=by)
        end_connections(person, "sign_in_changed", by=by)
    return person


@transaction.atomic
def reset_second_factor(name: str, *, by: By) -> None:
    person = find_person(name)
    removed, _ = Authenticator.objects.filter(user=person).delete()
    if removed:
        record_about(person, "person.second_factor_reset", by=by)


@transaction.atomic
def link_single_sign_on(name: str, subject: str, *, by: By) -> None:
    """From now on the provider says who this is, and their password stops working."""
    begin_exclusive_change()
    person, subject = find_person(name), subject.strip()
    if not (subject.isprintable() and 0 < len(subject) <= MAX_SUBJECT_LENGTH):
        raise Invalid(
            "invalid_subject", f"A subject is 1 to {MAX_SUBJECT_LENGTH} plain characters."
        )
    if SocialAccount.objects.filter(uid=subject).exclude(user=person).exists():
        raise Conflict("subject_taken", "That subject already signs in as another person.")
    SocialAccount.objects.update_or_create(user=person, provider="sso", defaults={"uid": subject})
    SignInLink.objects.filter(person=person).delete()
    person.set_unusable_password()
    person.save(update_fields=["password"])
    for request in AccessRequest.objects.waiting().about(person):
        if request.link_digest or request.after["roles"] != person.roles:
            close_request(request, "overtaken", by=by)
    record_about(person, "person.single_sign_on_linked", by=by, subject=subject)
    end_connections(person, "sign_in_changed", by=by)


def find_person(name: str) -> User:
    name = name.strip()
    person = User.objects.filter(username__iexact=name).first() if NAME.fullmatch(name) else None
    if not person:
        raise NotFound("no_such_person", f"There is no person named {name[:200]!r}.")
    return person


def uses_single_sign_on(person: User) -> bool:
    return bool(SocialAccount.objects.filter(user=person).exists())


def refuse_single_sign_on(person: User) -> None:
    if uses_single_sign_on(person):
        raise Conflict(
            "single_sign_on",
            f"{person.username} uses single sign-on. Change their password and groups there.",
        )


def standing(person: User) -> dict[str, Any]:
    held = {"roles": list(person.roles), "limits": person.limits, "active": person.is_active}
    return with_teams(held, person.teams)


def with_teams(standing: dict[str, Any], teams: Iterable[str]) -> dict[str, Any]:
    """Having no team is written as before there were teams, so that older requests still fit."""
    changed = standing | {"teams": team_list(teams)}
    return {name: value for name, value in changed.items() if value or name != "teams"}


def set_standing(name: str, wanted: dict[str, Any], *, by: By, **detail: Any) -> User:
    whole: dict[str, Any] = {"teams": [], **wanted}
    return update_person(name, by=by, **whole, **detail)


def is_email(text: str) -> bool:
    try:
        User._meta.get_field("email").clean(text, None)
    except ValidationError:
        return False
    return True


def role_list(roles: Iterable[str]) -> list[str]:
    wanted = {role.strip().lower() for role in roles}
    if unknown := wanted - set(Role.values):
        raise Invalid(
            "unknown_role", f"{min(unknown)!r} is not a role. Use {', '.join(Role.values)}."
        )
    return [role for role in Role.values if role in wanted]


def _carry_requests_over(person: User, before: dict[str, Any], *, by: By) -> None:
    waiting, now = AccessRequest.objects.waiting(), standing(person)
    if not person.has_role(Role.ADMIN):
        for request in waiting.filter(asked_by=person):
            close_request(request, "overtaken", by=by)
        proposals = ConfigProposal.objects.filter(proposed_by=person)
        overtake(proposals, f"{person.username} is no longer an admin.", by=_actor(by))
    for request in waiting.about(person):
        if before["active"] and not person.is_active:
            close_request(request, "overtaken", by=by)
        else:
            revise_request(request, now, merged(before, request.after, now), by=by)


def revise_request(
    request: AccessRequest, before: dict[str, Any], after: dict[str, Any], *, by: By
) -> None:
    """It ends if it has nothing left to ask for."""
    if before == after and not request.resets_sign_in:
        close_request(request, "overtaken", by=by)
    else:
        request.before, request.after = before, after
        request.save(update_fields=["before", "after"])


def close_request(request: AccessRequest, outcome: str, *, by: By) -> None:
    request.closed_at = timezone.now()
    request.save(update_fields=["closed_at"])
    record_about(request.person, f"access.{outcome}", by=by, request=request.pk)


def record_about(person: User, type: str, *, by: By, **detail: Any) -> None:
    detail = {"person": person.username, **detail}
    record(type, actor=_actor(by), target=person.username, detail=detail)


def end_connections(person: User, code: str, *, by: By) -> None:
    connections.end(person.connections.all(), code, by=_actor(by))


def _actor(by: By) -> Actor:
    return by.actor if isinstance(by, User) else by or SHELL


def _end_sessions(person: User) -> None:
    """Django only ignores an inactive person's sessions, and they would return with the person."""
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
    theirs = [each.pk for each in sessions if each.get_decoded().get(SESSION_KEY) == str(person.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def check_password(password: str, person: User | None) -> None:
    if not password.isprintable():
        raise Invalid("weak_password", "The password has a character that cannot be typed.")
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise Invalid("weak_password", " ".join(error.messages)) from None
