"""`secondkey oauth`: who may use an agent from their own MCP client, and their connections."""

from typing import Annotated

import typer
from django.core.management import CommandError
from django.db import transaction
from django_typer.management import command

from approvals.access import connections, permits
from approvals.models.connections import Connection
from approvals.values.actors import SHELL
from console.management.base import CommandWithoutPages

AgentName = Annotated[str, typer.Argument(help="The agent's name.")]
People = Annotated[list[str], typer.Argument(help="One or more user names.")]


class Command(CommandWithoutPages):
    help = "Choose who may connect applications to an agent, and see or revoke connections."

    @command()
    def permit(self, agent: AgentName, people: People) -> None:
        """Let people connect applications to an agent."""
        with transaction.atomic():
            barred = {admin for name in people for admin in permits.give(agent, name, by=None)}
        self.stdout.write(f"{', '.join(people)} may connect applications to {agent}.")
        for name in sorted(admin.username for admin in barred):
            self.stdout.write(f"{name} alone invited one of them, so cannot approve its actions.")

    @command()
    def withdraw(self, agent: AgentName, people: People) -> None:
        """Take that away, and end their connections to it."""
        with transaction.atomic():
            for name in people:
                permits.withdraw(agent, name, by=None)
        self.stdout.write(f"{', '.join(people)} can no longer use {agent} from any application.")

    @command(name="list")
    def list_permits(self) -> None:
        """Show who may connect to each agent, and their connections by number."""
        in_force = connections.permits_in_force().select_related("person")
        for permit in in_force.order_by("agent", "person__username"):
            self.stdout.write(f"{permit.agent_id}: {permit.person.username}")
            theirs = connections.working().filter(agent=permit.agent_id, person=permit.person)
            for one in theirs.order_by("id"):
                seen = (
                    one.last_seen_at.isoformat(timespec="minutes") if one.last_seen_at else "never"
                )
                self.stdout.write(
                    f"  {one.pk}: {one.destination}; calls itself {one.client_name!r}; "
                    f"last seen {seen}"
                )

    @command()
    def revoke(self, number: Annotated[int, typer.Argument(help="As `list` shows it.")]) -> None:
        """End one connection. Its person may connect again."""
        if not connections.end(Connection.objects.filter(pk=number), "revoked", by=SHELL):
            raise CommandError(
                f"No connection {number} is open. `secondkey oauth list` shows them."
            )
        self.stdout.write(f"Connection {number} is revoked.")
