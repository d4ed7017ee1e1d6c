"""Moving through a queue from one action to the next."""

from django.db.models import Q
from django.urls import reverse

from approvals import teamwork
from approvals.models import Action, User
from approvals.policy.authority import Panel
from approvals.states import State
from console.paging import beyond
from console.views.review.selection import Selection

MOST_CONSIDERED = 200


def url_of(action_id: str, selection: Selection, **extra: str) -> str:
    return reverse("review:action", args=[action_id]) + selection.query(**extra)


def neighbour(action: Action, selection: Selection, *, backwards: bool = False) -> str | None:
    order = list(selection.tab.order)
    if backwards:
        order = [column[1:] if column[0] == "-" else f"-{column}" for column in order]
    others = selection.actions.filter(_after(action, order)).order_by(*order)
    return others.values_list("pk", flat=True).first()


def next_to_decide(selection: Selection, person: User, after: Action | None = None) -> str | None:
    """The next action that this person can approve and nobody else has, going round at the end."""
    order = list(selection.tab.order)
    pending = selection.actions.filter(state=State.PENDING).select_related("assignee")
    pending = pending.defer("facts", "staged_facts").order_by(*order)
    parts = [pending]
    if after:
        later = _after(after, order)
        parts = [pending.filter(later), pending.exclude(later).exclude(pk=after.pk)]
    for part in parts:
        free = [a for a in part[:MOST_CONSIDERED] if teamwork.holder(a) in (None, person)]
        panel = Panel([person], free, selection.config)
        for action in free:
            if not panel.why_not(person, action):
                return action.pk
    return None


def next_unclaimed(selection: Selection, person: User, after: Action) -> str | None:
    """For the tabs whose actions need something other than a decision."""
    order = list(selection.tab.order)
    later = selection.actions.filter(_after(after, order)).exclude(pk=after.pk)
    later = later.select_related("assignee").defer("facts", "staged_facts").order_by(*order)
    free = (a.pk for a in later[:MOST_CONSIDERED] if teamwork.holder(a) in (None, person))
    return next(free, None)


def _after(action: Action, order: list[str]) -> Q:
    values = [getattr(action, column.lstrip("-")) for column in order]
    return Q() if None in values else beyond(order, values)
