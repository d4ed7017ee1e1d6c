"""Agents and their keys. `by=None` is the command line."""

import fnmatch
import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals.access import connections
from approvals.access.people import close_request
from approvals.access.tokens import KEY_PREFIX, new_secret
from approvals.audit.record import record
from approvals.config.active import active
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import enforce, recheck_all
from approvals.models import Agent, AgentKey, User
from approvals.models.agents import CONSOLE
from approvals.models.signin import AccessRequest
from approvals.values.actors import SHELL
from approvals.values.errors import Conflict, Invalid, NotFound
from approvals.values.redaction import excerpt, storable_text
from approvals.values.states import UNSENT

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_TOOL = re.compile(r"[a-z][a-z0-9_]{0,47}")


def create_agent(
    name: str,
    *,
    grants: Iterable[str],
    owner: User | None = None,
    per_customer: bool = False,
    by: User | None,
) -> tuple[Agent, str]:
    """The agent and its key, which is not stored and cannot be shown again."""
    name = name.strip().lower()
    if not _NAME.fullmatch(name):
        raise Invalid(
            "invalid_name",
            "An agent's name has up to 64 letters, digits, dots, hyphens and underscores, "
            "like support-bot.",
        )
    with transaction.atomic():
        locks.begin_exclusive_change()
        if Agent.objects.filter(name=name).exists():
            raise Conflict("name_taken", f"There is or was an agent named {name}. Choose another.")
        agent = Agent.objects.create(
            name=name, grants=_tool_names(grants), owner=owner, per_customer=per_customer
        )
        _record_standing("agent.created", agent, by)
        return agent, _issue_key(agent, by)


def update_agent(name: str, *, grants: Iterable[str], owner: User | None, by: User | None) -> Agent:
    """Taking a grant away cancels what is waiting under it."""
    with transaction.atomic():
        locks.begin_exclusive_change()
        agent = living_agent(name)
        agent.grants, agent.owner = _tool_names(grants), owner
        agent.save(update_fields=["grants", "owner"])
        _record_standing("agent.updated", agent, by)
    recheck_all(agent.actions.all())
    return agent


def rotate_key(name: str, *, overlap: timedelta, by: User | None) -> str:
    """A new key. The earlier ones work for `overlap` longer."""
    with transaction.atomic():
        locks.begin_exclusive_change()
        agent = living_agent(name)
        ends_at = timezone.now() + overlap
        outliving = agent.keys.filter(Q(expires_at=None) | Q(expires_at__gt=ends_at))
        for key in outliving:
            _end_key(key, ends_at, by)
        return _issue_key(agent, by)


def revoke_key(key_id: int, *, by: User | None) -> None:
    """Its tokens end with it."""
    with transaction.atomic():
        key = AgentKey.objects.select_for_update(no_key=True).filter(id=key_id).first()
        if key is None:
            raise NotFound("not_found", "There is no such key.")
        if key.expires_at is None or key.expires_at > timezone.now():
            _end_key(key, timezone.now(), by)


def revoke_agent(name: str, *, by: User | None) -> Agent:
    """End its keys, tokens and connections, and cancel what it has waiting."""
    with transaction.atomic():
        in_force = locks.begin_exclusive_change()
        agent = living_agent(name)
        agent.revoked_at = in_force.now
        agent.save(update_fields=["revoked_at"])
        record("agent.revoked", actor=by.actor if by else SHELL, agent=agent.name)
        connections.end(agent.connections.all(), "agent_revoked", by=by.actor if by else SHELL)
        for request in AccessRequest.objects.waiting().filter(agent=agent):
            close_request(request, "overtaken", by=by)
        for action_id in agent.actions.filter(state__in=UNSENT).values_list("id", flat=True):
            enforce(locks.lock_action(action_id), in_force)
    return agent


def console_granted(tools: Iterable[str], *, by: User | None) -> Agent:
    """The built-in agent, made on first use. Its grants only grow: permits say who may use them."""
    agent, is_new = Agent.objects.get_or_create(name=CONSOLE)
    if more := set(tools) - set(agent.grants):
        agent.grants = sorted({*agent.grants, *more})
        agent.save(update_fields=["grants"])
        _record_standing("agent.created" if is_new else "agent.updated", agent, by)
    return agent


def living_agent(name: str) -> Agent:
    name = storable_text(name).strip().lower()
    if name == CONSOLE:
        raise Conflict(
            "built_in",
            f"{CONSOLE} stands for people who ask in the console, and has no key. Choose who may "
            "ask on their page under People, or with `secondkey asking`.",
        )
    agent = Agent.objects.filter(name=name).first()
    if agent is None:
        raise NotFound("not_found", f"There is no agent named {name[:80]!r}.")
    if agent.revoked_at:
        raise Conflict("agent_revoked", f"{name} has been revoked. Create a new agent instead.")
    return agent


def _tool_names(grants: Iterable[str]) -> list[str]:
    """A grant may come before its tool is configured. It gives nothing until then."""
    names = {name.strip().lower() for grant in grants for name in grant.split(",")} - {""}
    for pattern in [name for name in names if "*" in name]:
        names = names - {pattern} | _matching(pattern)
    for name in names:
        if not _TOOL.fullmatch(name):
            raise Invalid("invalid_grant", f"{excerpt(name, 80)!r} is not a tool's name.")
    return sorted(names)


def _matching(pattern: str) -> set[str]:
    """Only the tools that exist now, so that one added later is never granted unseen."""
    if matches := fnmatch.filter(active().tools, pattern):
        return set(matches)
    raise Invalid(
        "invalid_grant",
        f"No tool in the configuration in force matches {excerpt(pattern, 80)!r}. A pattern "
        "grants only the tools that exist now: apply the configuration first.",
    )


def _issue_key(agent: Agent, by: User | None) -> str:
    secret, digest = new_secret(KEY_PREFIX)
    key = AgentKey.objects.create(agent=agent, digest=digest, hint=secret[-4:], issued_by=by)
    record(
        "agent.key_issued",
        actor=by.actor if by else SHELL,
        agent=agent.name,
        detail={"key_hint": key.hint, "issued_by": by.username if by else None},
    )
    return secret


def _end_key(key: AgentKey, at: datetime, by: User | None) -> None:
    key.expires_at = at
    key.save(update_fields=["expires_at"])
    record(
        "agent.key_revoked",
        actor=by.actor if by else SHELL,
        agent=key.agent_id,
        detail={"key_hint": key.hint, "ends_at": at.isoformat()},
    )


def _record_standing(type: str, agent: Agent, by: User | None) -> None:
    record(
        type,
        actor=by.actor if by else SHELL,
        agent=agent.name,
        detail={
            "grants": agent.grants,
            "owner": agent.owner.username if agent.owner else None,
            "per_customer": agent.per_customer,
        },
    )
