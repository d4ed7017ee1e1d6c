"""People whom the identity provider vouches for. Its subject is their identity, never a name."""

import hashlib
from collections.abc import Iterable

from django.conf import settings
from django.db import transaction

from approvals.access import people
from approvals.access.people import IDENTITY_PROVIDER
from approvals.lifecycle.locks import begin_exclusive_change
from approvals.models import User
from approvals.values.errors import Conflict, Forbidden


def admit(
    subject: str,
    *,
    roles: list[str],
    name: str,
    email: str,
    full_name: str,
    teams: Iterable[str] = (),
) -> User:
    """Give the person the roles and teams of their groups, adding them at their first sign-in."""
    person = User.objects.filter(socialaccount__uid=subject).first()
    # Teams that no group stands for are the admins' to give.
    teams = sorted({*teams, *({*person.teams} - teams_from_groups() if person else ())})
    if person and (person.roles, person.teams) != (roles, teams):
        # Even if none is left: the loss must also reach their open sessions.
        person = people.update_person(
            person.username, roles=roles, teams=teams, by=IDENTITY_PROVIDER
        )
    elif roles and not person:
        person = _add(subject, roles, teams, name, email, full_name)
    if not person or not roles:
        raise Forbidden(
            "no_group",
            "You are in no group that has access to Secondkey. Ask whoever manages single sign-on.",
            person=person,
        )
    return person


def teams_from_groups() -> set[str]:
    return set(settings.OIDC_TEAM_GROUPS)


def refuse_teams_from_groups(person: User, wanted: Iterable[str]) -> None:
    """Their next sign-in would undo it."""
    changed = ({*person.teams} ^ {*wanted}) & teams_from_groups()
    if changed and people.uses_single_sign_on(person):
        raise Conflict(
            "single_sign_on",
            f"Whether {person.username} is in {min(changed)} follows their groups at each "
            "sign-in. Change those at your provider.",
        )


@transaction.atomic
def _add(
    subject: str, roles: list[str], teams: list[str], name: str, email: str, full_name: str
) -> User:
    begin_exclusive_change()
    email = email if people.is_email(email) else ""
    made_up = f"person-{hashlib.sha256(subject.encode()).hexdigest()[:12]}"
    name = next(each for each in (name, email, subject, made_up) if people.NAME.fullmatch(each))
    # Joining the accounts would trust a name that people can often choose, and a second account
    # would let one person approve twice.
    taken = User.objects.filter(username__iexact=name)
    if email:
        taken |= User.objects.filter(email__iexact=email)
        taken |= User.objects.filter(username__iexact=email)
    if taken.exists():
        raise Conflict(
            "account_exists",
            "An account with your name or email address already exists. If it is yours, sign in "
            "with its password, or ask the server's operator to join it to your subject, "
            f"{subject}, with “secondkey user link-sso”.",
        )
    people.add_person(
        name,
        roles=roles,
        teams=teams,
        password=None,
        email=email,
        full_name=full_name,
        by=IDENTITY_PROVIDER,
    )
    people.link_single_sign_on(name, subject, by=IDENTITY_PROVIDER)
    return people.find_person(name)
