from typing import Annotated
from zoneinfo import ZoneInfo

from django.core.management import CommandError
from typer import Option

from approvals.models.reconciliation import UNEXPLAINED, Finding, Reconciliation
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from console.management.audit_input import period
from console.management.base import CommandWithoutPages
from console.templatetags.console import money

MAX_FINDINGS_SHOWN = 100


class Command(CommandWithoutPages):
    help = (
        "Compare the providers' refunds with the actions here. "
        "Exits 1 if a finding awaits an explanation or a provider did not answer."
    )

    def handle(
        self,
        since: Annotated[str, Option(help="The first day, in UTC. Default: 35 days back.")] = "",
        until: Annotated[str, Option(help="The last day, in UTC. Default: now.")] = "",
    ) -> None:
        start, end = period(since, until, ZoneInfo("UTC"))
        runs = reconcile(by=SHELL, since=start, until=end)
        if not runs:
            raise CommandError("Nothing to reconcile: no configured tool moves money.")
        for run in runs:
            self.stdout.write(str(run))
        unexplained = Finding.objects.filter(UNEXPLAINED).order_by("-id")
        for finding in unexplained[:MAX_FINDINGS_SHOWN]:
            line = (
                f"  {finding.get_kind_display()}: {finding.subject}, "
                f"{money(finding.amount, finding.currency)} on {finding.target}. {finding.message}"
            )
            # A provider's text must not reach the terminal as control codes.
            self.stdout.write(line if line.isprintable() else repr(line))
        if count := unexplained.count():
            raise CommandError(f"Findings to explain on the Reconciliation page: {count:,}.")
        if any(run.result == Reconciliation.Result.FAILED for run in runs):
            raise CommandError("Not every provider could be compared.")
