"""Who may connect applications to an agent, and what they have connected."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import get_text_list
from django.views.decorators.http import require_POST, require_safe

from agents_api import resources
from approvals.access import connections, permits
from approvals.models import Agent, Role, User
from approvals.models.connections import Connection
from approvals.values.errors import Refusal
from console.access import person, roles, signed_in
from console.paging import page_of


@signed_in
@require_safe
def mine(request: HttpRequest) -> HttpResponse:
    me = person(request)
    permitted = connections.permits_in_force().filter(person=me).order_by("agent")
    context = _listing(request, connections.working().filter(person=me))
    context["agents"] = permitted.values_list("agent", flat=True)
    return render(request, "manage/my_connections.html", context)


@signed_in
@require_POST
def revoke_mine(request: HttpRequest) -> HttpResponse:
    _revoke(request, person(request).connections.all())
    return redirect("manage:my_connections")


@roles(Role.ADMIN)
@require_safe
def of_agent(request: HttpRequest, name: str) -> HttpResponse:
    agent = get_object_or_404(Agent, name=name)
    others = User.objects.filter(is_active=True).exclude(permits__agent=agent)
    context = _listing(request, connections.working().filter(agent=agent)) | {
        "agent": agent,
        "permits": agent.permits.select_related("person", "given_by").order_by("person__username"),
        "others": others.order_by("username").values_list("username", flat=True),
        "openers": User.objects.filter(pk__in=agent.opened_by).order_by("username"),
    }
    return render(request, "manage/agent_connections.html", context)


@roles(Role.ADMIN)
@require_POST
def revoke(request: HttpRequest, name: str) -> HttpResponse:
    _revoke(request, get_object_or_404(Agent, name=name).connections.all())
    return redirect("manage:connections", name)


@roles(Role.ADMIN)
@require_POST
def permit(request: HttpRequest, name: str) -> HttpResponse:
    agent, who = get_object_or_404(Agent, name=name), request.POST.get("person", "")
    try:
        barred = get_text_list([*map(str, permits.give(name, who, by=person(request)))], "and")
        effect = f" From now on, {barred} cannot approve its actions." if barred else ""
        messages.success(request, f"{who} may connect applications to {agent.name}.{effect}")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("manage:connections", name)


@roles(Role.ADMIN)
@require_POST
def withdraw(request: HttpRequest, name: str) -> HttpResponse:
    agent, who = get_object_or_404(Agent, name=name), request.POST.get("person", "")
    try:
        permits.withdraw(name, who, by=person(request))
        messages.success(request, f"{who} can no longer use {agent.name} from any application.")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("manage:connections", name)


def _listing(request: HttpRequest, found: QuerySet[Connection]) -> dict[str, Any]:
    page = page_of(found.select_related("person"), request, ["-id"])
    return {"page": page, "mcp_url": resources.addresses()[0]}


def _revoke(request: HttpRequest, among: QuerySet[Connection]) -> None:
    chosen = among.filter(grant_id=request.POST.get("connection", ""))
    if connections.end(chosen, "revoked", by=person(request).actor):
        messages.success(request, "The connection is revoked. Its next call is refused.")
    else:
        messages.info(request, "That connection is not open.")
