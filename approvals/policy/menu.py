"""What a credential lets its holder call and see."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from django.db.models import QuerySet

from approvals.config.resolved import Config
from approvals.models import Action, Agent, AgentKey, User
from approvals.models.agents import CONSOLE
from approvals.models.connections import Permit
from approvals.policy.withholding import withheld_among
from approvals.tools.definition import Tool
from approvals.values.actors import Actor
from approvals.values.errors import Forbidden
from approvals.values.redaction import excerpt


@dataclass(frozen=True)
class Caller:
    agent: Agent
    # None when a person calls through the agent, and holds no key of it.
    key: AgentKey | None
    # The rest comes from a customer token.
    customer: str | None = None
    email: str = ""
    tools: frozenset[str] | None = None
    # Whom it acts for. They see only their own actions, and cannot approve them.
    person: User | None = None
    # Set by the application, on a token or in a header. They win over what a model sends.
    thread: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)

    @property
    def actor(self) -> Actor:
        return self.agent.actor._replace(acting_for=self.person.username if self.person else "")

    @property
    def namespace(self) -> str:
        """Keeps one person's idempotency keys apart from another's, and from the agent's own.

        In the console all share one, so that two people who upload one file pay it once.
        """
        if self.agent.name == CONSOLE:
            return "console"
        return f"person:{self.person.username}" if self.person else "agent"

    @cached_property
    def permitted(self) -> Collection[str] | None:
        """What its person may ask for in the console. None for a caller that is not there."""
        if self.agent.name != CONSOLE:
            return None
        permits = Permit.objects.filter(agent=CONSOLE, person=self.person, person__is_active=True)
        return permits.values_list("tools", flat=True).first() or ()

    @property
    def is_host(self) -> bool:
        """A per-customer key itself: it mints tokens and follows their actions."""
        return self.agent.per_customer and self.customer is None


def in_console(person: User) -> Caller:
    """Until someone is permitted there is no such agent, and the caller can do nothing."""
    agent = Agent.objects.filter(name=CONSOLE).first() or Agent(name=CONSOLE)
    return Caller(agent, None, person=person)


def menu(config: Config, caller: Caller) -> dict[str, Tool]:
    granted = set(caller.agent.grants) - withheld_among(config.tools.values())
    return {
        name: tool
        for name, tool in config.tools.items()
        if name in granted and not _obstacle(caller, tool)
    }


def granted_tool(config: Config, caller: Caller, name: str) -> Tool:
    tool = config.tools.get(name)
    if tool is None:
        shown = excerpt(name, 80)
        alike = get_close_matches(shown, list(menu(config, caller)), n=1)
        hint = f"Did you mean {alike[0]}?" if alike else "List your tools to see what there is."
        raise Forbidden("tool_not_listed", f"There is no tool named {shown!r}. {hint}")
    if name not in caller.agent.grants:
        raise Forbidden("not_granted", f"You are not granted {name}. An admin can grant it.")
    if obstacle := _obstacle(caller, tool):
        raise Forbidden("not_granted", obstacle)
    return tool


def visible_actions(caller: Caller) -> QuerySet[Action]:
    actions = Action.objects.filter(agent=caller.agent)
    if caller.person:
        actions = actions.filter(requested_by=caller.person)
    if caller.customer is None:
        return actions
    return actions.filter(customer_id=caller.customer, scope=caller.customer)


def _obstacle(caller: Caller, tool: Tool) -> str | None:
    if caller.is_host:
        return "A per-customer key calls no tool itself. Mint a token with POST /api/v1/tokens."
    if caller.permitted is not None and tool.name not in caller.permitted:
        return f"{caller.person} may not ask for {tool.name}. An admin can permit it."
    if caller.customer is None:
        return f"{tool.name} needs a customer token." if tool.customer == "required" else None
    if tool.customer == "none":
        return f"{tool.name} cannot be confined to one customer, so a token cannot call it."
    if caller.tools is not None and tool.name not in caller.tools:
        return f"This token was minted without {tool.name}."
    return None
