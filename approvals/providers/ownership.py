"""Asks a provider whose a payment is, where no event has shown it."""

from approvals.config.resolved import Config
from approvals.models.links import Link
from approvals.providers import calling
from approvals.values.errors import Invalid


def ask_whose(config: Config, payment: str) -> None:
    """Keep the answer as a link, even if it is "nobody's". Raises `Busy` if there is none."""
    for tool in config.tools.values():
        # Only a tool whose hook reserves is sure to have a `check` that takes the id alone.
        if tool.hook.reserves and tool.target and tool.connector_for(payment):
            try:
                customer = calling.checked(config, tool, {tool.target: payment})[1].customer
            except Invalid:
                customer = None
            Link.objects.create(target=payment, customer=customer or "")
            return
