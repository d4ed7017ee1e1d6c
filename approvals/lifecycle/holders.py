"""Our writes that hold part of what a tool's `available` gives."""

from datetime import datetime

from django.db.models import Q

from approvals.config.resolved import Config
from approvals.lifecycle.context import at_one_provider
from approvals.models import Action
from approvals.tools.definition import Tool
from approvals.values.states import OPEN, State


def holders_beside(action: Action, tool: Tool, config: Config, read_at: datetime) -> list[Action]:
    """Those that facts read from `read_at` on may not show: the open, and those finished since.

    One that the provider has counted already is then counted twice, which refuses too much for a
    moment and never too little.
    """
    assert tool.money
    paid = Q(state=State.SUCCEEDED)
    if tool.money.available_is_net:
        paid &= Q(finished_at__gte=read_at)
    # Tools with one expression draw on one balance. Without a target, they share no lock.
    sharing = [
        other.name
        for other in config.tools.values()
        if action.target and other.money and other.money.available == tool.money.available
    ]
    others = Action.objects.filter(
        Q(state__in=OPEN) | paid,
        tool__in=[tool.name, *sharing],
        target=action.target,
        currency=action.currency,
        incoming=action.incoming,
    ).exclude(id=action.id)
    light = others.only("amount", "state", "connector", "customer", "first_sent_at", "finished_at")
    return at_one_provider(light, tool, action.connector, action.customer_id, config)
