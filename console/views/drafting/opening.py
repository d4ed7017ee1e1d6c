"""What every page of a draft starts with."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals.config import active as versions
from approvals.config.resolved import Config
from approvals.drafting import checking, drafts
from approvals.models import ConfigVersion, Role
from approvals.models.proposals import ConfigDraft
from approvals.values.errors import Refusal
from console.access import leave_for, person, roles

MAX_PROBLEMS_SHOWN = 20

View = Callable[..., HttpResponse]


def for_admins(view: View) -> View:
    """A refusal that the view has no better place for is told on the Configuration page."""

    @wraps(view)
    def guarded(request: HttpRequest, **parts: Any) -> HttpResponse:
        try:
            return view(request, **parts)
        except Refusal as refusal:
            say(request, refusal)
            return leave_for(request, redirect("manage:configuration").url)

    return roles(Role.ADMIN)(guarded)


def say(request: HttpRequest, refusal: Refusal) -> None:
    messages.error(request, " ".join(problems_of(refusal)[:3])[:1000])


def problems_of(refusal: Refusal) -> list[str]:
    lines = refusal.message.splitlines()
    more = len(lines) - MAX_PROBLEMS_SHOWN
    return [*lines[:MAX_PROBLEMS_SHOWN], f"And {more:,} more."] if more > 0 else lines


def config_of(draft: ConfigDraft) -> Config:
    return versions.version(draft.base_id) if drafts.is_empty(draft) else checking.resolved(draft)


def seen(request: HttpRequest, draft: ConfigDraft) -> dict[str, str]:
    """Hidden fields that tie a form to the draft that it was first opened on."""
    opened = {"base": str(draft.base_id), "seen": draft.digest}
    return {name: request.POST.get(name, value) for name, value in opened.items()}


def as_seen(request: HttpRequest) -> ConfigDraft:
    base = request.POST.get("base", "")
    number = int(base) if base.isdecimal() and len(base) < 10 else 0
    return drafts.as_seen(person(request), base=number, digest=request.POST.get("seen", ""))


def newer_version(draft: ConfigDraft) -> ConfigVersion | None:
    later = ConfigVersion.objects.filter(number__gt=draft.base_id)
    return later.defer("source", "stored").order_by("number").last()
