"""Moving through a queue from one action to the next."""

from django.db.models import Q, QuerySet
from django.urls import reverse

from approvals.lifecycle.deciding import teamwork
from approvals.models import Action, User
from approvals.policy.approvable import approvable_by
from console.paging import beyond, reverse_of
from console.views.review.selection import Selection


def url_of(action_id: str, selection: Selection, **extra: str) -> str:
    return reverse("review:action", args=[action_id]) + selection.query(**extra)


def neighbour(action: Action, selection: Selection, *, backwards: bool = False) -> str | None:
    order = reverse_of(selection.tab.order) if backwards else list(selection.tab.order)
    return _first(selection.actions.filter(_after(action, order)), order)


def next_to_decide(selection: Selection, person: User, after: Action | None = None) -> str | None:
    """The next action that this person can approve and nobody else has, going round at the end."""
    order = list(selection.tab.order)
    theirs = selection.actions.filter(
        teamwork.free_for(person), approvable_by(person, selection.config)
    )
    if not after:
        return _first(theirs, order)
    others = theirs.exclude(pk=after.pk)
    return _first(others.filter(_after(after, order)), order) or _first(others, order)


def next_unclaimed(selection: Selection, person: User, after: Action) -> str | None:
    """For the tabs whose actions need something other than a decision."""
    order = list(selection.tab.order)
    later = selection.actions.filter(_after(after, order)).exclude(pk=after.pk)
    return _first(later.filter(teamwork.free_for(person)), order)


def _first(actions: QuerySet[Action], order: list[str]) -> str | None:
    return actions.order_by(*order).values_list("pk", flat=True).first()


def _after(action: Action, order: list[str]) -> Q:
    values = [getattr(action, column.lstrip("-")) for column in order]
    return Q() if None in values else beyond(order, values)
