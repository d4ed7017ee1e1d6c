"""`secondkey retention`: erasing what is due, and the legal holds that stop it."""

from typing import Annotated

import typer
from django_typer.management import command

from approvals.compliance import legal_holds
from approvals.compliance.retention import erase_due
from approvals.config.active import active
from approvals.values.actors import SHELL
from console.management.base import CommandWithoutPages


class Command(CommandWithoutPages):
    help = "Erase personal parts that are due, or keep them under a legal hold."

    @command()
    def run(self) -> None:
        """Erase what the configuration's retention says is due. The scheduler does so daily."""
        if active().retention.personal is None:
            self.stdout.write("The configuration has no [retention], so nothing is due.")
            return
        erased = erase_due(by=SHELL)
        counts = (f"{what}: {erased[what]:,}" for what in ("actions", "transcripts", "events"))
        self.stdout.write(f"Erased the personal parts of {', '.join(counts)}.")
        self.stdout.write(f"Legal holds in force: {legal_holds.in_force().count():,}.")

    @command()
    def hold(
        self,
        id: Annotated[str, typer.Argument(help="A customer's id, or an action's.")],
        reference: Annotated[str, typer.Option(help="The matter. It is kept for good.")],
    ) -> None:
        """Stop retention and erasure for one customer or action."""
        hold = legal_holds.place(id, by=SHELL, reference=reference)
        self.stdout.write(f"Hold {hold.pk} is in force on {hold.subject}.")

    @command()
    def release(self, number: Annotated[int, typer.Argument(help="As `holds` lists it.")]) -> None:
        """End a hold. What it kept is erased when due, and a waiting erasure goes ahead."""
        hold = legal_holds.release(number, by=SHELL)
        self.stdout.write(f"Hold {hold.pk} on {hold.subject} is released.")

    @command()
    def holds(self) -> None:
        """List the holds in force."""
        for hold in legal_holds.in_force():
            since = f"{hold.placed_by}, {hold.placed_at:%Y-%m-%d}"
            self.stdout.write(f"{hold.pk}  {hold.subject!r}  {hold.reference!r}  {since}")
