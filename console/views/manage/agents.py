from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from approvals.access import agents, second_admin
from approvals.access.connections import agent_last_seen
from approvals.config.active import active
from approvals.models import Agent, AgentKey, Role
from approvals.models.agents import CONSOLE
from approvals.values.errors import Conflict, Refusal
from console.access import person, roles
from console.paging import page_of
from console.views.manage.access_wording import waiting_requests
from console.views.manage.agent_forms import AgentForm, RotateForm

OLD_KEYS_SHOWN = 5


@roles(Role.ADMIN)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    show_revoked = request.GET.get("show") == "revoked"
    found = (
        Agent.objects.filter(revoked_at__isnull=not show_revoked)
        .exclude(name=CONSOLE)
        .select_related("owner")
        .annotate(
            last_seen_at=agent_last_seen(),
            has_key=Exists(AgentKey.objects.filter(_working(), agent=OuterRef("pk"))),
        )
    )
    context = {"page": page_of(found, request, ["name"]), "show_revoked": show_revoked}
    return render(request, "manage/agents.html", context)


@roles(Role.ADMIN)
def create(request: HttpRequest) -> HttpResponse:
    config = active()
    form = AgentForm(request.POST or None, config)
    if form.is_valid():
        try:
            return _show_key(request, *agents.create_agent(**form.cleaned_data, by=person(request)))
        except Refusal as refusal:
            form.add_error(None, refusal.message)
    return render(request, "manage/new_agent.html", {"form": form, "config": config})


@roles(Role.ADMIN)
def detail(request: HttpRequest, name: str) -> HttpResponse:
    agent, config = get_object_or_404(Agent, name=name), active()
    form = AgentForm(request.POST or None, config, agent)
    if form.is_valid():
        try:
            if second_admin.change_agent(name, **form.cleaned_data, by=person(request)):
                messages.warning(request, "The tools are saved. A new owner takes a second admin.")
            else:
                messages.success(request, "Saved. It applies from the agent's next call.")
            return redirect("manage:agent", name)
        except Refusal as refusal:
            form.add_error(None, refusal.message)
    keys = agent.keys.select_related("issued_by").order_by("-id")
    context = {
        "agent": agent,
        "form": form,
        "rotate": RotateForm(initial={"newest_key": _newest_key(agent)}),
        "keys": [
            *((key, not agent.revoked_at) for key in keys.filter(_working())),
            *((key, False) for key in keys.exclude(_working())[:OLD_KEYS_SHOWN]),
        ],
        "waiting": waiting_requests(person(request), config, agent=agent),
    }
    return render(request, "manage/agent.html", context)


@roles(Role.ADMIN)
@require_POST
def rotate(request: HttpRequest, name: str) -> HttpResponse:
    agent, form = get_object_or_404(Agent, name=name), RotateForm(request.POST)
    try:
        if not form.is_valid() or form.cleaned_data["newest_key"] != _newest_key(agent):
            raise Conflict("stale", "That page was out of date, so no key was issued.")
        key = agents.rotate_key(name, overlap=form.cleaned_data["overlap"], by=person(request))
    except Refusal as refusal:
        messages.error(request, refusal.message)
        return redirect("manage:agent", name)
    return _show_key(request, agent, key)


@roles(Role.ADMIN)
@require_POST
def revoke_one_key(request: HttpRequest, name: str, key_id: int) -> HttpResponse:
    key = get_object_or_404(AgentKey, agent=name, pk=key_id)
    try:
        agents.revoke_key(key.pk, by=person(request))
        messages.success(request, f"The key ending in {key.hint} no longer works.")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("manage:agent", name)


@roles(Role.ADMIN)
@require_POST
def revoke(request: HttpRequest, name: str) -> HttpResponse:
    agent = get_object_or_404(Agent, name=name)
    try:
        agents.revoke_agent(agent.name, by=person(request))
        messages.success(request, f"{name} is revoked.")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("manage:agent", name)


def _show_key(request: HttpRequest, agent: Agent, key: str) -> HttpResponse:
    # Not a redirect: the key would have to wait in the session, and so in the database.
    context = {"agent": agent, "key": key, "public_url": settings.PUBLIC_URL}
    return render(request, "manage/key.html", context)


def _working() -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=timezone.now())


def _newest_key(agent: Agent) -> int | None:
    return agent.keys.order_by("-id").values_list("id", flat=True).first()
