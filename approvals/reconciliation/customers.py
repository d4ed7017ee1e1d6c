"""Whose payment a finding is on, so that filters and erasure find it under its customer."""

from approvals import providers
from approvals.audit.subjects import among
from approvals.errors import Busy, Invalid
from approvals.models.links import Link
from approvals.models.reconciliation import Finding
from approvals.policy.config import Config
from approvals.reconciliation.comparison import Comparison

# A first run can find thousands. Later runs ask about the rest.
MAX_CHECKS_PER_RUN = 100


def learn_customers(config: Config, comparison: Comparison, *, may_ask: bool) -> None:
    """From the list where it says so, and otherwise by asking once about each payment."""
    earlier = Finding.objects.filter(connector=comparison.connector, tool=comparison.tool)
    targets = {finding.target for finding in comparison.findings.values()}
    targets.update(earlier.filter(action=None).values_list("target", flat=True))
    links = Link.objects.filter(among("target", targets))
    owned = set(links.exclude(customer="").values_list("target", flat=True))
    asked = set(links.filter(event=None).values_list("target", flat=True))
    Link.objects.bulk_create(
        Link(target=target, customer=customer)
        for target, customer in comparison.customers.items()
        if target and target not in owned
    )
    tool = config.tools[comparison.tool]
    # Only a tool that reserves is sure to have a `check` that takes the id alone.
    if not (may_ask and tool.reserves and tool.target):
        return
    unknown = targets - owned - asked - comparison.customers.keys() - {""}
    here = [target for target in unknown if tool.connector_for(target) == comparison.connector]
    for target in sorted(here)[:MAX_CHECKS_PER_RUN]:
        try:
            customer = providers.checked(config, tool, {tool.target: target})[1].customer
        except Invalid:
            customer = None
        except Busy:
            return
        Link.objects.create(target=target, customer=customer or "")
