"""How upstreams' definitions differ from those pinned. It reads what was last seen."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.config.active import active
from approvals.models import Action, Role
from approvals.policy.withholding import changes_seen
from approvals.values.states import State
from console.access import roles
from console.views.manage.configuration import changes


@roles(Role.ADMIN, Role.COMPLIANCE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    seen = changes_seen(active())
    approved = Action.objects.filter(state=State.APPROVED, tool__in=[one.tool for one, _ in seen])
    waiting = dict(approved.values_list("tool").annotate(Count("id")))
    withheld = [
        (change, since, waiting.get(change.tool, 0), changes(*change.texts) if change.after else [])
        for change, since in seen
    ]
    return render(request, "manage/upstreams.html", {"withheld": withheld})
