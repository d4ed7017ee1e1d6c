from pathlib import Path
from typing import Annotated

from django.conf import settings
from django.core.management import CommandError
from typer import Argument, Option

from approvals.audit.copies import newest_copy_note
from approvals.controls.restoring import in_doubt
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from console.management.base import CommandWithoutPages
from console.stack import backups, schema


class Command(CommandWithoutPages):
    help = "Load a backup into an empty database. Secondkey then starts paused, with a new log."

    def handle(
        self,
        file: Annotated[Path | None, Argument(help="A file from `secondkey backup`.")] = None,
        checkpoint: Annotated[
            Path | None,
            Option(
                exists=True,
                dir_okay=False,
                help="The last checkpoint kept outside the database. It shows how much was lost.",
            ),
        ] = None,
        already_loaded: Annotated[
            bool,
            Option("--already-loaded", help="Your own tools restored the database: do the rest."),
        ] = False,
    ) -> None:
        if bool(file) == already_loaded:
            raise CommandError("Give either a backup file or --already-loaded.")
        outside = checkpoint.read_text("utf-8-sig", "replace") if checkpoint else newest_copy_note()
        if file:
            backups.restore(file, outside_checkpoint=outside)
        else:
            schema.prepare(upgrade=True)
            backups.start_afresh("The database was restored.", outside_checkpoint=outside)
        self.stdout.write("Restored. Everything is paused, and a new audit log has begun.")
        if count := in_doubt().count():
            self.stdout.write(
                f"Actions that may have been sent since the backup, and wait for people: {count}."
            )
        for run in reconcile(by=SHELL):
            self.stdout.write(f"Reconciled {run}")
        self.stdout.write(
            f"Start Secondkey and read {settings.PUBLIC_URL}/reconciliation/. Repeat any "
            "revocation, erasure or cancellation made since the backup, then `secondkey resume`."
        )
