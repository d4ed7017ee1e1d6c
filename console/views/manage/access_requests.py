"""The second admin's answer."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from approvals.access import second_admin
from approvals.models import Role
from approvals.values.errors import Refusal
from console.access import person, roles


@roles(Role.ADMIN)
@require_POST
def agree(request: HttpRequest, request_id: int) -> HttpResponse:
    try:
        agreed, code = second_admin.agree(request_id, by=person(request))
    except Refusal as refusal:
        messages.error(request, refusal.message)
        return redirect("manage:people")
    if code:
        return render(request, "manage/code.html", {"agreed": agreed, "code": code})
    messages.success(request, f"Agreed. The change to {agreed.person.username} is made.")
    return redirect("manage:people")


@roles(Role.ADMIN)
@require_POST
def decline(request: HttpRequest, request_id: int) -> HttpResponse:
    try:
        closed = second_admin.decline(request_id, by=person(request))
        messages.success(request, f"Closed. {closed.person.username} stays as before.")
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("manage:people")
