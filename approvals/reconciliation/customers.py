"""Whose payment a finding is on, so that filters and erasure find it under its customer."""

from contextlib import suppress

from django.db.models import Exists, OuterRef, Q

from approvals.audit.subjects import among
from approvals.config.resolved import Config
from approvals.models.links import Link
from approvals.models.reconciliation import Finding
from approvals.providers.ownership import ask_whose
from approvals.reconciliation.comparison import Comparison
from approvals.values.errors import Busy

# A first run can find thousands. Later runs ask about the rest.
MAX_CHECKS_PER_RUN = 100


def learn_customers(config: Config, comparison: Comparison, *, may_ask: bool) -> None:
    """From the list where it says so, and otherwise by asking once about each payment."""
    earlier = Finding.objects.filter(connector=comparison.connector, tool=comparison.tool)
    targets = {finding.target for finding in comparison.findings.values()}
    known = Link.objects.filter(Q(event=None) | ~Q(customer=""), target=OuterRef("target"))
    targets.update(earlier.filter(~Exists(known), action=None).values_list("target", flat=True))
    links = Link.objects.filter(among("target", targets))
    owned = set(links.exclude(customer="").values_list("target", flat=True))
    asked = set(links.filter(event=None).values_list("target", flat=True))
    Link.objects.bulk_create(
        Link(target=target, customer=customer)
        for target, customer in comparison.customers.items()
        if target and target not in owned
    )
    tool = config.tools[comparison.tool]
    if may_ask and tool.hook.reserves:
        unknown = targets - owned - asked - comparison.customers.keys() - {""}
        here = [each for each in unknown if tool.connector_for(each) == comparison.connector]
        with suppress(Busy):
            for target in sorted(here)[:MAX_CHECKS_PER_RUN]:
                ask_whose(config, target)
