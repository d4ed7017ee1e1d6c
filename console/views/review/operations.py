"""Everything else that a person can do to one action."""

from collections.abc import Callable
from functools import wraps
from io import BytesIO

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from approvals.audit.record import record
from approvals.config.active import active
from approvals.connectors.protocol import ConnectorError
from approvals.lifecycle.deciding import decisions, refreshing, teamwork, undoing
from approvals.lifecycle.payload import call_for
from approvals.lifecycle.sending import recovery
from approvals.models import Action, Role
from approvals.models.people import DECIDING_ROLES
from approvals.providers.calling import provider
from approvals.values.errors import Conflict, Invalid, Refusal
from console.access import is_background, is_htmx, person, roles
from console.views.review import order, page
from console.views.review.masking import tell_of_masking

View = Callable[[HttpRequest, str], HttpResponse]


def operation(change: Callable[[HttpRequest, str], Action | None]) -> View:
    """Make a change, then show its action. Through HTMX the page and what is typed stay."""

    @wraps(change)
    @require_POST
    def view(request: HttpRequest, action_id: str) -> HttpResponse:
        page.find(action_id)
        try:
            result = change(request, action_id)
        except Refusal as refusal:
            if is_background(request):
                return HttpResponse(status=204, headers={"HX-Trigger": "changed"})
            if is_htmx(request):
                return HttpResponse(refusal.message, "text/plain; charset=utf-8", refusal.status)
            return page.show(request, action_id, refusal)
        if is_htmx(request):
            return HttpResponse(status=204, headers={"HX-Trigger": "changed"})
        return redirect(
            order.url_of(result.pk if result else action_id, page.selection_of(request))
        )

    return view


@roles(*DECIDING_ROLES)
@operation
def claim_for_me(request: HttpRequest, action_id: str) -> None:
    teamwork.claim(action_id, by=person(request))


@roles(*DECIDING_ROLES)
@operation
def release(request: HttpRequest, action_id: str) -> None:
    teamwork.release(action_id, by=person(request))


@roles(Role.SENIOR)
@operation
def assign(request: HttpRequest, action_id: str) -> None:
    teamwork.assign(action_id, to=request.POST.get("to", ""), by=person(request))


@roles(*DECIDING_ROLES)
@operation
def note(request: HttpRequest, action_id: str) -> None:
    teamwork.add_note(action_id, by=person(request), text=request.POST.get("note", ""))


@roles(*DECIDING_ROLES)
@operation
def refresh(request: HttpRequest, action_id: str) -> Action:
    return refreshing.refresh_facts(action_id, by=person(request).actor)


@roles(*DECIDING_ROLES)
@operation
def stop(request: HttpRequest, action_id: str) -> Action:
    reason = request.POST.get("why_stop", "")
    stopped = decisions.stop(action_id, by=person(request), reason=reason)
    tell_of_masking(request, reason)
    return stopped


@roles(*DECIDING_ROLES)
@operation
def undo(request: HttpRequest, action_id: str) -> Action:
    return undoing.undo(action_id, by=person(request))


@roles(*DECIDING_ROLES)
@operation
def look_up(request: HttpRequest, action_id: str) -> Action:
    return recovery.look_up(action_id, by=person(request).actor)


@roles(Role.SENIOR)
@operation
def settle(request: HttpRequest, action_id: str) -> Action:
    form = request.POST
    if form.get("happened") not in ("yes", "no"):
        raise Invalid("no_finding", "Say whether it happened at the provider.")
    return recovery.settle(
        action_id,
        by=person(request),
        happened=form["happened"] == "yes",
        note=form.get("finding", ""),
        reference=form.get("reference", ""),
    )


@roles(*DECIDING_ROLES)
@operation
def acknowledge(request: HttpRequest, action_id: str) -> None:
    recovery.acknowledge(action_id, by=person(request), note=request.POST.get("follow_up", ""))


@roles(*DECIDING_ROLES, Role.COMPLIANCE)
@require_safe
def document(request: HttpRequest, action_id: str) -> HttpResponseBase:
    """The very file that would be sent, as a download, so that nothing in it runs here."""
    action = page.find(action_id)
    config = active()
    settings = config.connectors.get(action.connector)
    if not (settings and settings.has_attachments and action.personal_part):
        raise Http404
    try:
        with provider(config, action.connector) as connector:
            file = connector.attachment(call_for(action, config))
    except ConnectorError as error:
        return page.show(request, action_id, Conflict("no_document", str(error)))
    detail = {"path": action.target}
    record("action.document_opened", actor=person(request).actor, action=action, detail=detail)
    return FileResponse(
        BytesIO(file.content), as_attachment=True, filename=file.name, content_type=file.media_type
    )
