"""An edit can move a request away from its siblings. It must not shed its duplicates that way."""

from collections.abc import Callable, Sequence

from django.db.models import Q

from approvals.models import Action
from approvals.policy.duplicates import request_of
from approvals.values.states import State


def relatives_of(
    action: Action, siblings: Sequence[Action], siblings_of: Callable[[Action], list[Action]]
) -> list[Action]:
    """Its siblings, and every version of the requests that ever asked for the same. Oldest first.

    It reads nothing unless one of them was edited.
    """
    found = {other.id: other for other in siblings}
    for earlier in _earlier_versions(action) if action.editors else ():
        twins = (
            other for other in siblings_of(earlier) if other.fingerprint == earlier.fingerprint
        )
        found |= {other.id: other for other in (earlier, *twins)}
    found.pop(action.id, None)
    latest = {request_of(other.id): other for other in _in_order(found)}
    latest.pop(request_of(action.id), None)
    if moved := [first for first, last in latest.items() if last.state == State.SUPERSEDED]:
        later = Action.objects.filter(amends__isnull=False).filter(
            Q(*(Q(id__startswith=f"{first}-") for first in moved), _connector=Q.OR)
        )
        found |= {other.id: other for other in later}
    return _in_order(found)


def _earlier_versions(action: Action) -> list[Action]:
    versions = []
    while earlier := action.amends:
        versions.append(earlier)
        action = earlier
    return versions


def _in_order(actions: dict[str, Action]) -> list[Action]:
    return sorted(actions.values(), key=lambda action: action.created_at)
