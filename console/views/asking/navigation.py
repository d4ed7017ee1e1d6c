"""The way to the requests, for those who have a permit."""

from django.db.models import Count, OuterRef, Subquery

from approvals.models import Action, User
from approvals.models.agents import CONSOLE
from approvals.models.connections import Permit
from approvals.values.states import State


def requests_label(person: User) -> str:
    """Empty for someone who may ask for nothing."""
    asked = Action.objects.filter(
        agent=CONSOLE, requested_by=OuterRef("person"), state=State.NEEDS_INFO
    )
    counted = Subquery(asked.values("requested_by").annotate(count=Count("*")).values("count"))
    permit = Permit.objects.filter(agent=CONSOLE, person=person)
    for questions in permit.values_list(counted, flat=True):
        return f"Requests ({questions:,} to answer)" if questions else "Requests"
    return ""
