"""`secondkey audit`: exports, verification, keys, reports and erasure."""

from pathlib import Path
from typing import Annotated

import typer
from django.core.management import CommandError
from django_typer.management import command

from approvals.audit import copies, keys, logs
from approvals.audit.exports.writing import ExportRequest, export
from approvals.audit.filters import Filters
from approvals.audit.live import check_log
from approvals.audit.sealing import latest_checkpoint, seal
from approvals.audit.verify import verify_bundle
from approvals.compliance.erasure import open_actions, request_erasure
from approvals.compliance.holdings import Holdings, find_customer
from approvals.compliance.past_authority import AccessHistory
from approvals.compliance.report import controls_report, report_period
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from console.management import audit_input as given
from console.management import audit_output as shown
from console.management.audit_keys import rotate
from console.management.base import CommandWithoutPages
from console.management.erasure_output import hold_lines, preview_lines, remnant_lines

Since = Annotated[str, typer.Option(help='The first day or time, like "2026-03-01".')]
Until = Annotated[str, typer.Option(help="The last day or time, itself included.")]
Zone = Annotated[str, typer.Option(help="For the dates you give and the times you get.")]
Earlier = Annotated[
    Path | None, typer.Option(help="A checkpoint, or a bundle, that was kept from earlier.")
]


class Command(CommandWithoutPages):
    help = "Export and verify the audit log, report on it, and erase a customer's details."

    @command()
    def export(
        self,
        output: Annotated[Path, typer.Option(help="The file to write, or - for standard output.")],
        format: Annotated[
            str, typer.Option(help="csv, xlsx, jsonl or bundle. Default: by the file's name.")
        ] = "",
        register: Annotated[
            bool, typer.Option("--register", help="One row an action, in place of events.")
        ] = False,
        since: Since = "",
        until: Until = "",
        actor: Annotated[str, typer.Option(help="A person's or an agent's name.")] = "",
        agent: Annotated[str, typer.Option(help="An agent's name.")] = "",
        tool: Annotated[str, typer.Option(help="Like refund_payment.")] = "",
        type: Annotated[str, typer.Option(help="Like action.sent, or a family: action.")] = "",
        action: Annotated[str, typer.Option(help="An action's id.")] = "",
        payment: Annotated[str, typer.Option(help="The id of a payment or other target.")] = "",
        customer: Annotated[str, typer.Option(help="A customer's id.")] = "",
        time_zone: Zone = "UTC",
        checkpoint: Earlier = None,
    ) -> None:
        """Write events, the register of actions or an evidence bundle."""
        zone = given.zone(time_zone)
        start, end = given.period(since, until, zone)
        labels = given.labels(actor=actor, agent=agent, tool=tool, type=type, action=action)
        labels |= given.labels(payment=payment, customer=customer)
        request = ExportRequest(
            kind="register" if register else "events",
            format=given.export_format(format, output),
            filters=Filters(since=start, before=end, **labels),
            time_zone=zone.key,
            earlier_checkpoint=given.checkpoint(checkpoint),
        )
        with shown.whole_file(output) as file:
            rows = export(file, request, by=SHELL)
        typer.echo(f"{'Actions' if register else 'Events'} written to {output}: {rows:,}", err=True)

    @command()
    def verify(
        self,
        bundle: Annotated[Path, typer.Argument(help="The zip, as it was exported.")],
        key: Annotated[Path, typer.Option(help="A file with the public key that you trust.")],
        checkpoint: Earlier = None,
    ) -> None:
        """Check a bundle, with no database or network. Exits 0 only if it is intact."""
        trusted, earlier = given.public_keys(key), given.checkpoint(checkpoint)
        with given.reading(bundle, "the bundle"), bundle.open("rb") as file:
            verdict = verify_bundle(file, trusted, earlier)
        if not verdict.intact:
            self.stdout.write(f"NOT INTACT. {verdict.problem}")
            raise SystemExit(1)
        self.stdout.write("\n".join(shown.verdict_lines(verdict)))

    @command()
    def key(self) -> None:
        """Print the public key, to give to an auditor."""
        self.stdout.write(str(keys.own_key().public))

    @command(name="check")
    def check_live(self) -> None:
        """Verify the log in the database now. Exits 0 only if it is intact."""
        result = check_log(by=SHELL)
        self.stdout.write(f"{'Intact' if result.passed else 'NOT INTACT'}. {result.message}")
        if not result.passed:
            raise SystemExit(1)

    @command()
    def checkpoint(self) -> None:
        """Seal what is waiting and print the checkpoint, to keep somewhere else."""
        seal()
        if not (last := latest_checkpoint()):
            raise CommandError("The log has no events yet.")
        self.stdout.write(last.note)

    @command(name="rotate-key")
    def rotate_key(self) -> None:
        """Hand the log over to a new signing key."""
        rotate()

    @command(name="retire-key")
    def retire_key(self) -> None:
        """End a rotation of SECONDKEY_SIGNING_KEY, once every machine has the new key."""
        for retired in logs.retire_keys(by=SHELL):
            self.stdout.write(f"Retired {retired}")

    @command(name="new-log")
    def new_log(
        self,
        reason: Annotated[str, typer.Option(help="Why. It is kept in the log for good.")],
        checkpoint: Earlier = None,
        adopt: Annotated[
            bool, typer.Option("--adopt", help="Also seal the events that were reported as added.")
        ] = False,
    ) -> None:
        """Close the log and begin one that cites it: after a lost key, or tampering."""
        outside = given.checkpoint(checkpoint) or copies.newest_copy_note()
        event = logs.begin_new_log(by=SHELL, reason=reason, outside_checkpoint=outside, adopt=adopt)
        self.stdout.write(f"A new log has begun, signed by {event.detail['key']}")

    @command()
    def controls(self, since: Since = "", until: Until = "", time_zone: Zone = "UTC") -> None:
        """Check the irreversible effects of a period, 30 days by default. Exits 1 on a fault."""
        zone = given.zone(time_zone)
        report = controls_report(*report_period(*given.period(since, until, zone)))
        self.stdout.write("\n".join(shown.report_lines(report, zone)))
        if report.exceptions:
            raise SystemExit(1)

    @command()
    def access(
        self,
        at: Annotated[str, typer.Option(help="A time, or a day for its end. Default: now.")] = "",
        time_zone: Zone = "UTC",
    ) -> None:
        """Show who could approve what, and which agent held which grant."""
        _, moment = given.period("", at, given.zone(time_zone))
        self.stdout.write("\n".join(shown.access_lines(AccessHistory(moment))))

    @command()
    def erase(
        self,
        customer: Annotated[str, typer.Argument(help="The customer's id.")],
        reference: Annotated[str, typer.Option(help="A ticket number. It is kept for good.")] = "",
        yes: Annotated[bool, typer.Option("--yes", help="Confirm: it cannot be undone.")] = False,
    ) -> None:
        """Erase a customer's personal details, once they have no open action.

        Without --yes, it only shows what would be removed.
        """
        if not yes:
            try:
                self.stdout.write("\n".join(preview_lines(Holdings(find_customer(customer)))))
            except Refusal as refusal:
                self.stdout.write(refusal.message)
            raise CommandError("An erasure cannot be undone. Add --yes to go ahead.")
        erasure = request_erasure(customer, by=SHELL, reference=reference)
        if erasure.done_at:
            remains = remnant_lines(Holdings(erasure.customer_id))
            erased = f"The personal details of {erasure.customer_id} are erased"
            self.stdout.write(
                "\n".join([f"{erased}{', except as follows' if remains else ''}.", *remains])
            )
            return
        if holds := hold_lines(Holdings(erasure.customer_id)):
            self.stdout.write("\n".join(["The erasure is recorded. Nothing was erased.", *holds]))
            return
        self.stdout.write(
            "The erasure is recorded, and will run by itself once these are finished:"
        )
        for action in open_actions(erasure.customer_id):
            self.stdout.write(f"  {action.id}  {action.state}")
