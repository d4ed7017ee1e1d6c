"""`secondkey agent`: agents and their keys. A key is the only thing on standard output."""

from datetime import timedelta
from typing import Annotated

import typer
from django.core.management import CommandError
from django_typer.management import command

from approvals.access import agents
from approvals.access.connections import agent_last_seen
from approvals.access.people import find_person
from approvals.config.active import active
from approvals.models import Agent
from approvals.models.agents import CONSOLE
from approvals.values.durations import parse_duration
from console.management.base import CommandWithoutPages

Name = Annotated[str, typer.Argument(help="The agent's name.")]
Grants = Annotated[
    list[str],
    typer.Option("--grant", help="A tool it may call, or a pattern like 'get_*'. Repeats."),
]
Owner = Annotated[
    str | None, typer.Option(help="The person who answers for it, and cannot approve its actions.")
]


class Command(CommandWithoutPages):
    help = "Add agents, change what they may call, and rotate or revoke their keys."

    @command()
    def add(
        self,
        name: Name,
        grant: Grants,
        owner: Owner = None,
        per_customer: Annotated[
            bool, typer.Option("--per-customer", help="Its key only mints customer tokens.")
        ] = False,
    ) -> None:
        """Add an agent and print its key, this once."""
        agent, key = agents.create_agent(
            name,
            grants=grant,
            owner=find_person(owner) if owner else None,
            per_customer=per_customer,
            by=None,
        )
        self._report(agent, grant)
        self.stdout.write(key)

    @command(name="list")
    def list_agents(self) -> None:
        """Show every agent with its grants."""
        everyone = Agent.objects.select_related("owner").annotate(seen=agent_last_seen())
        for agent in everyone.exclude(name=CONSOLE).order_by("name"):
            notes = [
                ", ".join(agent.grants) or "no grants",
                f"owned by {agent.owner.username}" if agent.owner else "",
                "per customer" if agent.per_customer else "",
                f"last seen {agent.seen.isoformat(timespec='minutes')}" if agent.seen else "",
                "revoked" if agent.revoked_at else "",
            ]
            self.stdout.write(f"{agent.name}: {'; '.join(filter(None, notes))}")

    @command()
    def grants(self, name: Name, grant: Grants, owner: Owner = None) -> None:
        """Replace an agent's grants. What waits under a grant that goes is cancelled."""
        person = find_person(owner) if owner else agents.living_agent(name).owner
        self._report(agents.update_agent(name, grants=grant, owner=person, by=None), grant)

    @command()
    def rotate(
        self,
        name: Name,
        overlap: Annotated[
            str, typer.Option(help='How long the earlier keys still work, or "0".')
        ] = "24h",
    ) -> None:
        """Print a new key, this once."""
        try:
            length = timedelta() if overlap.strip() == "0" else parse_duration(overlap)
        except ValueError as error:
            raise CommandError(f"--overlap: {error}") from None
        self.stdout.write(agents.rotate_key(name, overlap=length, by=None))

    @command()
    def revoke(self, name: Name) -> None:
        """End an agent for good: its keys, its tokens, and what it has waiting."""
        self.stdout.write(f"{agents.revoke_agent(name, by=None).name} is revoked.")

    def _report(self, agent: Agent, asked: list[str]) -> None:
        if any("*" in grant for grant in asked):
            self.stderr.write(f"Granted: {', '.join(agent.grants)}.", style_func=str)
        if unlisted := sorted(set(agent.grants) - set(active().tools)):
            self.stderr.write(
                f"Warning: the configuration does not list {', '.join(unlisted)}, "
                "so that grant gives nothing yet.",
                style_func=str,
            )
