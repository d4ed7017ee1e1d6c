"""What an admin does to people in the console.

Whatever takes power away happens at once. Whatever gives it waits for a second admin, so that
nobody can make their own second approver.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.access import links, people
from approvals.access.agents import update_agent
from approvals.access.merging import left_of, merged
from approvals.access.single_sign_on import refuse_teams_from_groups
from approvals.access.widening import Standing, as_person, gains_limit, gains_power, only_the_cuts
from approvals.audit.record import record
from approvals.config.active import active
from approvals.lifecycle.locks import begin_exclusive_change
from approvals.models import Agent, Role, User
from approvals.models.signin import AccessRequest
from approvals.values.errors import Conflict, Forbidden, NotFound, Refusal
from approvals.values.teams import team_list

PATIENCE = timedelta(days=3)


class ChangeResult(NamedTuple):
    person: User
    # None if the change is already made.
    request: AccessRequest | None = None
    # Of a sign-in link. It is shown once, to the admin who asked.
    key: str = ""


def invite(
    name: str,
    *,
    roles: Iterable[str],
    by: User,
    email: str = "",
    full_name: str = "",
    teams: Iterable[str] = (),
) -> ChangeResult:
    with _as_admin(by):
        wanted, teams = people.role_list(roles), team_list(teams)
        guarded = bool(links.GUARDED_ROLES & {*wanted} or teams)
        person = people.add_person(
            name,
            roles=[] if guarded else wanted,
            password=None,
            email=email,
            full_name=full_name,
            by=by,
        )
        if guarded:
            after = people.with_teams(people.standing(person) | {"roles": wanted}, teams)
            return _ask(person, after, resets=True, by=by)
        return reset_sign_in(person.username, by=by)


def change(name: str, *, by: User, seen: Standing | None = None, **changes: Any) -> ChangeResult:
    """Change `roles`, `teams`, `limits` or `active`. `seen` is what the admin's form showed."""
    with _as_admin(by):
        person = people.find_person(name)
        before = people.standing(person)
        if seen not in (None, before):
            raise Conflict(
                "changed", f"{person.username} was changed meanwhile. Check and try again."
            )
        after = before | changes
        after["roles"] = people.role_list(after["roles"])
        after = people.with_teams(after, after.get("teams", ()))
        refuse_teams_from_groups(person, after.get("teams", ()))
        if after["roles"] != before["roles"]:
            people.refuse_single_sign_on(person)
        if person == by and not (after["active"] and Role.ADMIN in after["roles"]):
            raise Forbidden(
                "own_admin_role", "Ask another admin to end your own access as an admin."
            )
        empowers = gains_power(before, after)
        if not empowers and not _raises_limit(person, before, after):
            return ChangeResult(people.set_standing(name, after, by=by))
        # A password that one admin may know must not come to carry a guarded role.
        guarded = empowers and not links.GUARDED_ROLES.isdisjoint(after["roles"])
        resets = guarded and links.one_admin_could_be(person)
        # Only what it gives has to wait.
        person = people.update_person(name, by=by, **only_the_cuts(before, after, active()))
        return _ask(person, after, resets=resets, by=by)


def reset_sign_in(name: str, *, by: User) -> ChangeResult:
    """For a lapsed invitation, a forgotten password or a lost second factor."""
    with _as_admin(by):
        person = people.find_person(name)
        if not person.is_active:
            raise Conflict(
                "deactivated", f"{person.username} is deactivated. Reactivate them first."
            )
        if [*other_admins(by)] == [person]:
            raise Conflict(
                "nobody_can_agree",
                f"Nobody could agree to this, since {person.username} is the only other admin. "
                "If they can still sign in, they can ask for it and you agree. Otherwise, on the "
                f"server, run “secondkey user password {person.username}” or "
                f"“secondkey user reset-second-factor {person.username}”.",
            )
        waiting = AccessRequest.objects.waiting().about(person)
        if (
            person.has_usable_password()
            or person.last_login
            or people.uses_single_sign_on(person)
            or person.has_role(*links.GUARDED_ROLES)
            or person.teams
            or person.permits.exists()
            or waiting.filter(resets_sign_in=True).exists()
        ):
            return _ask(person, people.standing(person), resets=True, by=by)
        # An earlier request would not know that one admin can now sign in as the person.
        for request in waiting:
            if gains_power(request.before, request.after):
                people.close_request(request, "overtaken", by=by)
        key = links.new_key()
        links.issue(person, links.digest_of(key), by=by)
        return ChangeResult(person, key=key)


def change_agent(
    name: str, *, grants: list[str], owner: User | None, by: User
) -> AccessRequest | None:
    """Grants change at once. An owner who is relieved could approve the agent's actions."""
    with _as_admin(by):
        current = Agent.objects.get(name=name).owner
        update_agent(name, grants=grants, owner=current or owner, by=by)
        if current is None or current == owner:
            return None
        standing = people.standing(current)
        return _ask(current, standing, resets=False, by=by, agent_id=name, new_owner=owner).request


def agree(request_id: int, *, by: User) -> tuple[AccessRequest, str]:
    """Make the change. With a sign-in link comes its code, which is shown once."""
    with _as_admin(by):
        request = _waiting(request_id)
        if refusal := why_not(request, by):
            raise refusal
        person = request.person
        agent = request.agent
        if agent.owner != person if agent else people.standing(person) != request.before:
            raise Conflict("stale", "Things have changed since this was asked. Decline it.")
        people.close_request(request, "agreed", by=by)
        if agent:
            update_agent(agent.name, grants=agent.grants, owner=request.new_owner, by=by)
            return request, ""
        person = people.set_standing(
            person.username, request.after, by=by, asked_by=request.asked_by.username
        )
        code = links.new_code() if request.link_digest else ""
        if request.resets_sign_in:
            people.reset_second_factor(person.username, by=by)
        if code:
            links.issue(person, request.link_digest, code=code, by=by)
        return request, code


def decline(request_id: int, *, by: User) -> AccessRequest:
    with _as_admin(by):
        request = _waiting(request_id)
        people.close_request(request, "withdrawn" if request.asked_by == by else "declined", by=by)
        return request


def why_not(request: AccessRequest, admin: User) -> Refusal | None:
    if request.asked_by_id == admin.pk:
        return Forbidden("own_request", "You asked for this, so another admin must agree.")
    if request.person_id == admin.pk:
        return Forbidden("about_you", "This is about you, so another admin must agree.")
    return None


def other_admins(admin: User) -> QuerySet[User]:
    return User.objects.filter(is_active=True, roles__contains=[Role.ADMIN]).exclude(pk=admin.pk)


def _raises_limit(person: User, before: Standing, after: Standing) -> bool:
    """An invited approver's limit is measured by the roles that wait, so a cut is there first."""
    if not as_person(before).decides and before["roles"] == after["roles"]:
        for request in AccessRequest.objects.waiting().about(person):
            if as_person(request.after).decides:
                roles = {"roles": request.after["roles"]}
                return gains_limit(before | roles, after | roles, active())
    return gains_limit(before, after, active())


def _ask(
    person: User, after: Standing, *, resets: bool, by: User, **ownership: Any
) -> ChangeResult:
    before, agent = people.standing(person), ownership.get("agent_id")
    for earlier in AccessRequest.objects.waiting().filter(person=person, agent=agent):
        if agent or (resets and earlier.resets_sign_in):
            # A mislaid link is replaced without losing the roles that were asked for with it.
            after = after if agent else merged(before, earlier.after, after)
            people.close_request(earlier, "overtaken", by=by)
        else:
            people.revise_request(earlier, before, left_of(before, earlier.after, after), by=by)
    key = links.new_key() if resets and not people.uses_single_sign_on(person) else ""
    request = AccessRequest.objects.create(
        person=person,
        before=before,
        after=after,
        resets_sign_in=resets,
        link_digest=key and links.digest_of(key),
        asked_by=by,
        expires_at=timezone.now() + PATIENCE,
        **ownership,
    )
    people.record_about(
        person,
        "access.requested",
        by=by,
        request=request.pk,
        asked_for=after,
        resets_sign_in=resets,
        agent=request.agent_id,
        new_owner=request.new_owner and request.new_owner.username,
    )
    return ChangeResult(person, request, key)


def _waiting(request_id: int) -> AccessRequest:
    request = AccessRequest.objects.waiting().filter(pk=request_id).first()
    if not request:
        raise NotFound("no_such_request", "That request has been answered, replaced or has lapsed.")
    return request


@contextmanager
def _as_admin(by: User) -> Iterator[None]:
    """Changes to people take turns, and an admin who was just removed makes no more."""
    try:
        with transaction.atomic():
            begin_exclusive_change()
            if not people.find_person(by.username).has_role(Role.ADMIN):
                raise Forbidden("not_an_admin", "Only an admin can do this.")
            yield
    except Refusal as refusal:
        record("access.change_refused", actor=by.actor, detail={"code": refusal.code})
        raise
