"""What a configuration's rules ask of one past action, on the facts that it was staged with."""

from copy import copy

from django.db.models import Q, QuerySet, Sum

from approvals.config.resolved import Config
from approvals.models import Action
from approvals.policy.rules import Requirements, evaluate, subject_for
from approvals.policy.usage import DAY
from approvals.values.states import State

LATEST = 20


def latest(actions: QuerySet[Action]) -> list[Action]:
    """Those whose details were erased cannot be tried."""
    whole = actions.filter(personal__isnull=False).exclude(state=State.SUPERSEDED)
    return list(whole.select_related("personal").order_by("-created_at", "-id")[:LATEST])


def asked_of(action: Action, config: Config) -> Requirements | None:
    """None if its tool is no write there."""
    tool = config.tools.get(action.tool)
    if tool is None or not tool.is_write:
        return None
    staged = copy(action)
    staged.facts = action.staged_facts
    subject = subject_for(staged, tool, action.warnings, _total(action), action.created_at)
    return evaluate(config, subject)


def _total(action: Action) -> int | None:
    """With what was open or lately paid on its target at that moment, as thresholds count it."""
    if action.amount is None or not action.target:
        return action.amount
    then = action.created_at
    others = Action.objects.filter(
        Q(finished_at=None)
        | Q(finished_at__gt=then)
        | Q(state=State.SUCCEEDED, finished_at__gt=then - DAY),
        tool=action.tool,
        connector=action.connector,
        target=action.target,
        currency=action.currency,
        created_at__lt=then,
    ).exclude(state=State.SUPERSEDED)
    return action.amount + int(others.aggregate(sum=Sum("amount"))["sum"] or 0)
