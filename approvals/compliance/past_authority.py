"""Who could approve what, and which agent held which grant, replayed from the log alone.

It shares no code with the checks that enforce these things, so that a fault there shows up here.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from approvals.config.team_tables import queue_key
from approvals.models import Event
from approvals.models.people import DECIDING_ROLES

Amounts = dict[str, int]

_TYPES = (
    *("person.created", "person.updated", "config.applied"),
    *("agent.created", "agent.updated", "agent.key_issued", "agent.revoked"),
    *("agent.permit_given", "agent.permit_withdrawn"),
)


@dataclass(frozen=True)
class PersonStanding:
    name: str
    roles: list[str]
    active: bool
    # None is no limit. Otherwise a currency that is left out cannot be approved.
    per_action: Amounts | None
    per_day: Amounts | None
    since: datetime
    teams: list[str]

    @property
    def decides(self) -> bool:
        return self.active and any(role in self.roles for role in DECIDING_ROLES)


@dataclass(frozen=True)
class AgentStanding:
    name: str
    since: datetime
    grants: list[str] = field(default_factory=list)
    owner: str = ""
    per_customer: bool = False
    key_issuers: frozenset[str] = frozenset()
    # Who could connect applications to it.
    permitted: list[str] = field(default_factory=list)
    # For the console: the tools that each person could ask for.
    askers: dict[str, list[str]] = field(default_factory=dict)
    revoked: bool = False

    @property
    def barred(self) -> list[str]:
        """The people who could not approve its actions."""
        return sorted({self.owner, *self.key_issuers} - {""})


class AccessHistory:
    """Each question is about the state just before the event `before`, or else at the end."""

    def __init__(self, until: datetime | None = None) -> None:
        self.until = until
        events = Event.objects.filter(type__in=_TYPES)
        self._by_subject: dict[tuple[str, str], list[Event]] = defaultdict(list)
        for event in (events.filter(at__lt=until) if until else events).order_by("id"):
            family = event.type.partition(".")[0]
            name = event.agent if family == "agent" else event.detail.get("person", "")
            self._by_subject[family, name].append(event)

    def people(self) -> list[PersonStanding]:
        return [found for name in self._names("person") if (found := self.person(name))]

    def agents(self) -> list[AgentStanding]:
        return [found for name in self._names("agent") if (found := self.agent(name))]

    def configuration(self, before: int | None = None) -> Event | None:
        applied = self._events("config", "", before)
        return applied[-1] if applied else None

    def person(self, name: str, before: int | None = None) -> PersonStanding | None:
        changes = self._events("person", name, before)
        if not changes:
            return None
        stated, config = changes[-1].detail, self.configuration(before)
        by_role = config.detail["approver_limits"] if config else {}
        per_action, per_day = (_limit(kind, stated, by_role) for kind in ("per_action", "per_day"))
        roles, teams = stated["roles"], stated.get("teams", [])
        return PersonStanding(
            name, roles, stated["active"], per_action, per_day, changes[-1].at, teams
        )

    def confined(self, before: int | None = None) -> dict[str, list[str]]:
        """The teams of each confined queue."""
        config = self.configuration(before)
        return dict(config.detail.get("confined", {})) if config else {}

    def teams_of_queue(self, queue: str, before: int) -> list[str]:
        return self.confined(before).get(queue_key(queue), [])

    def agent(self, name: str, before: int | None = None) -> AgentStanding | None:
        standing = None
        for event in self._events("agent", name, before):
            standing = _changed(standing or AgentStanding(name, event.at), event)
        return standing

    def _names(self, family: str) -> list[str]:
        return sorted((name for of, name in self._by_subject if of == family), key=str.casefold)

    def _events(self, family: str, name: str, before: int | None) -> list[Event]:
        events = self._by_subject.get((family, name), [])
        if before is None:
            return events
        return events[: bisect_left(events, before, key=lambda event: event.id)]


def _limit(kind: str, person: dict[str, Any], by_role: dict[str, Any]) -> Amounts | None:
    own: Amounts | None = person["limits"].get(kind)
    if own is not None:
        return own
    highest: Amounts = {}
    for role in set(person["roles"]).intersection(DECIDING_ROLES):
        of_role = by_role.get(role, {}).get(kind)
        if of_role is None:
            return None
        for currency, amount in of_role.items():
            highest[currency] = max(amount, highest.get(currency, 0))
    return highest


def _changed(agent: AgentStanding, event: Event) -> AgentStanding:
    detail = event.detail
    if event.type == "agent.key_issued":
        return replace(agent, key_issuers=agent.key_issuers | {detail.get("issued_by") or ""})
    if "tools" in detail:
        before, tools = {*agent.askers.get(detail["person"], ())}, {*detail["tools"]}
        after = before | tools if event.type == "agent.permit_given" else before - tools
        everyone = agent.askers | {detail["person"]: sorted(after)}
        askers = {name: tools for name, tools in sorted(everyone.items()) if tools}
        issuers = agent.key_issuers | {*detail.get("opened_by", ())}
        return replace(agent, key_issuers=issuers, askers=askers, since=event.at)
    if event.type == "agent.permit_given":
        issuers = agent.key_issuers | {*detail["opened_by"]}
        permitted = sorted({*agent.permitted, detail["person"]})
        return replace(agent, key_issuers=issuers, permitted=permitted, since=event.at)
    if event.type == "agent.permit_withdrawn":
        permitted = sorted({*agent.permitted} - {detail["person"]})
        return replace(agent, permitted=permitted, since=event.at)
    if event.type == "agent.revoked":
        return replace(agent, revoked=True, permitted=[], since=event.at)
    return replace(
        agent,
        grants=detail["grants"],
        owner=detail["owner"] or "",
        per_customer=detail["per_customer"],
        since=event.at,
    )
