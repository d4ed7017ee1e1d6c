"""Who may use an agent through OAuth, or ask in the console. `by=None` is the command line.

A permit lets someone ask and never approve, so it needs no second admin. But an admin could
permit an account that they can sign in to, so it counts as issuing a key: see `Agent.opened_by`.
"""

from collections.abc import Collection

from django.db import transaction

from approvals.access import connections, links
from approvals.access.agents import console_granted, living_agent
from approvals.access.people import find_person
from approvals.audit.record import record
from approvals.config.resolved import Config
from approvals.lifecycle import locks
from approvals.models import Agent, Event, User
from approvals.models.agents import CONSOLE
from approvals.models.connections import Permit
from approvals.values.actors import SHELL
from approvals.values.errors import Conflict, Invalid, NotFound
from approvals.values.redaction import excerpt


@transaction.atomic
def give(agent_name: str, person_name: str, *, by: User | None) -> list[User]:
    """Gives the admins who, because of this, cannot approve the agent's actions."""
    locks.begin_exclusive_change()
    agent, person = living_agent(agent_name), find_person(person_name)
    if agent.per_customer:
        raise Conflict(
            "per_customer",
            f"{agent.name} acts for one customer at a time, so people cannot connect to it.",
        )
    _require_active(person)
    if not Permit.objects.get_or_create(agent=agent, person=person, defaults={"given_by": by})[1]:
        return []
    return _opened(agent, person, by)


def askable(config: Config) -> list[str]:
    """The writes that need no customer token."""
    tools = config.tools.values()
    return [tool.name for tool in tools if tool.is_write and tool.customer != "required"]


@transaction.atomic
def change_asking(
    person_name: str, *, add: Collection[str] = (), remove: Collection[str] = (), by: User | None
) -> list[User]:
    """Change what someone may ask for in the console. What they have staged stays in the queue.

    Gives the admins who, because of this, cannot approve what is asked for there.
    """
    config, person = locks.begin_exclusive_change().config, find_person(person_name)
    theirs = Permit.objects.filter(agent=CONSOLE, person=person)
    before = {name for permit in theirs for name in permit.tools or ()}
    given, taken = set(add) - before, set(remove) & before
    if unknown := given - set(askable(config)):
        raise Invalid(
            "invalid_grant",
            f"People cannot ask for {excerpt(min(unknown), 80)!r}. They can ask for: "
            f"{', '.join(askable(config)) or 'nothing yet'}.",
        )
    if taken:
        if left := sorted(before - taken):
            theirs.update(tools=left)
        else:
            theirs.delete()
        detail = {"person": person.username, "tools": sorted(taken)}
        record(
            "agent.permit_withdrawn", actor=by.actor if by else SHELL, agent=CONSOLE, detail=detail
        )
    if not given:
        return []
    _require_active(person)
    agent, tools = console_granted(given, by=by), sorted(before - taken | given)
    Permit.objects.update_or_create(
        agent=agent, person=person, defaults={"tools": tools, "given_by": by}
    )
    return _opened(agent, person, by, tools=sorted(given))


def _require_active(person: User) -> None:
    if not person.is_active:
        raise Conflict("deactivated", f"{person.username} is deactivated. Reactivate them first.")


def _opened(agent: Agent, person: User, by: User | None, **detail: list[str]) -> list[User]:
    # An admin who permits only themselves is barred from just what they ask for.
    openers = sorted({each for each in (by, _sole_inviter(person)) if each} - {person}, key=str)
    agent.opened_by = sorted({*agent.opened_by, *(admin.pk for admin in openers)})
    agent.save(update_fields=["opened_by"])
    record(
        "agent.permit_given",
        actor=by.actor if by else SHELL,
        agent=agent.name,
        detail={
            "person": person.username,
            "opened_by": [admin.username for admin in openers],
            **detail,
        },
    )
    return openers


@transaction.atomic
def withdraw(agent_name: str, person_name: str, *, by: User | None) -> None:
    """Their connections to the agent end with it. What they have staged stays in the queue."""
    locks.begin_exclusive_change()
    agent, person = living_agent(agent_name), find_person(person_name)
    if not Permit.objects.filter(agent=agent, person=person).delete()[0]:
        raise NotFound(
            "not_permitted", f"{person.username} may not connect to {agent.name} as it is."
        )
    actor = by.actor if by else SHELL
    record(
        "agent.permit_withdrawn", actor=actor, agent=agent.name, detail={"person": person.username}
    )
    connections.end(person.connections.filter(agent=agent), "permit_withdrawn", by=actor)


def _sole_inviter(person: User) -> User | None:
    """The admin who alone held the link that set this person's password, and so may know it."""
    if not links.one_admin_could_be(person):
        return None
    issued = Event.objects.filter(type="person.link_issued", target=person.username)
    return User.objects.filter(username__in=issued.order_by("-id").values("actor")[:1]).first()
