"""The actions behind the figures about checks."""

from typing import Any

from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.models import Action
from approvals.values.redaction import is_storable
from console.access import EVERY_ROLE, roles
from console.paging import page_of
from console.views.insights import checks
from console.views.insights.scope import Scope, scope_of

NEWEST_FIRST = ("-created_at", "-id")


@roles(*EVERY_ROLE)
@require_safe
def of_a_check(request: HttpRequest) -> HttpResponse:
    name, show = request.GET.get("check", ""), request.GET.get("show", "failed")
    if show not in checks.LISTINGS or not is_storable(name):
        raise BadRequest("This link is damaged. Open the check from Insights again.")
    scope = scope_of(request)
    actions = checks.listed(scope.actions, name, checks.LISTINGS[show])
    return _page(request, scope, actions, check=name, show=show, listings=checks.LISTINGS)


@roles(*EVERY_ROLE)
@require_safe
def uncaught(request: HttpRequest) -> HttpResponse:
    scope = scope_of(request)
    kinds = checks.uncaught_kinds(scope.actions)
    return _page(request, scope, checks.uncaught(scope.actions), kinds=kinds)


def _page(
    request: HttpRequest, scope: Scope, actions: QuerySet[Action], **context: Any
) -> HttpResponse:
    page = page_of(checks.with_reasons(actions), request, NEWEST_FIRST)
    context |= {"period": scope.period, "problems": scope.problems, "page": page}
    return render(request, "insights/listing.html", context, status=400 if scope.problems else 200)
