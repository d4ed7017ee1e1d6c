"""`secondkey asking`: who may ask for which writes in the console, by form or by spreadsheet."""

from typing import Annotated

import typer
from django.core.management import CommandError
from django_typer.management import command

from approvals.access import permits
from approvals.access.people import find_person
from approvals.models.agents import CONSOLE
from approvals.models.connections import Permit
from console.management.base import CommandWithoutPages

Person = Annotated[str, typer.Argument(help="Their user name.")]


class Command(CommandWithoutPages):
    help = "Choose who may ask for which writes in the console."

    @command()
    def permit(
        self, person: Person, tools: Annotated[list[str], typer.Argument(help="Tools' names.")]
    ) -> None:
        """Let someone ask for these tools, besides those that they may already."""
        barred = permits.change_asking(person, add=_names(tools), by=None)
        self._tell(person)
        for admin in barred:
            self.stdout.write(
                f"{admin} alone invited them, so cannot approve what is asked for in the console."
            )

    @command()
    def withdraw(
        self,
        person: Person,
        tools: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    ) -> None:
        """Take that away. What they have staged stays in the queue."""
        held = _tools_of(person)
        if unheld := _names(tools or []) - set(held):
            raise CommandError(f"{person} has no permit for {min(unheld)}. Nothing was changed.")
        permits.change_asking(person, remove=_names(tools or held), by=None)
        self._tell(person)

    @command(name="list")
    def list_permits(self) -> None:
        """Show who may ask for what."""
        found = Permit.objects.filter(agent=CONSOLE).select_related("person")
        for permit in found.order_by("person__username"):
            note = "" if permit.person.is_active else " (deactivated)"
            self.stdout.write(f"{permit.person}{note}: {', '.join(permit.tools or ())}")

    def _tell(self, person: str) -> None:
        self.stdout.write(f"{person} may ask for {', '.join(_tools_of(person)) or 'nothing'}.")


def _names(tools: list[str]) -> set[str]:
    return {name.strip().lower() for each in tools for name in each.split(",")} - {""}


def _tools_of(person: str) -> list[str]:
    permits_held = find_person(person).permits.filter(agent=CONSOLE)
    return [name for permit in permits_held for name in permit.tools or ()]
