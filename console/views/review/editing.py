"""The form on which a reviewer edits an action's arguments."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.config.resolved import Config
from approvals.lifecycle.deciding import editing
from approvals.lifecycle.refusals import MAX_TEXT_LENGTH
from approvals.models import Action
from approvals.models.people import DECIDING_ROLES
from approvals.tools.definition import Tool
from approvals.tools.editable import Reach
from approvals.values.errors import Invalid, Refusal
from console.access import person, roles
from console.views.inputs.form import ArgumentsForm
from console.views.inputs.nodes import Locked
from console.views.review import order, page
from console.views.review.evidence import Evidence
from console.views.review.masking import tell_of_masking
from console.views.review.standing import Standing


@roles(*DECIDING_ROLES)
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, action_id: str) -> HttpResponse:
    """A refused edit comes back with all that was typed, even if the action has ended since."""
    action, selection = page.find(action_id), page.selection_of(request)
    standing = Standing(action, person(request), selection.config)
    posted = request.POST if request.method == "POST" else None
    if standing.tool is None or (posted is None and not standing.can_edit):
        why = editing.why_not_editable(action, standing.tool)
        messages.error(request, why.message if why else "It is no longer waiting for a decision.")
        return redirect(order.url_of(action_id, selection))
    form, refusal = _form(request, action, standing.tool, selection.config), None
    if form.is_valid():
        try:
            edited = _submit(request, action, form)
        except Refusal as refused:
            refusal = refused
        else:
            return page.go_to_replacement(request, edited)
    context = {
        "action": action,
        "standing": standing,
        "evidence": Evidence(action, standing.tool),
        "selection": selection,
        "inputs": form,
        "has_inputs": not all(isinstance(node, Locked) for node in form.root.children),
        "typed": request.POST,
        "refusal": refusal,
        "most_text": MAX_TEXT_LENGTH,
    }
    status = refusal.status if refusal else Invalid.status if form.has_errors else 200
    return render(request, "review/edit.html", context, status=status)


def _form(request: HttpRequest, action: Action, tool: Tool, config: Config) -> ArgumentsForm:
    return ArgumentsForm(
        tool,
        config,
        request.POST.dict() if request.method == "POST" else None,
        given=action.arguments,
        reach=Reach.of(tool, tool.editable),
        currency=action.currency,
    )


def _submit(request: HttpRequest, action: Action, form: ArgumentsForm) -> Action:
    digest, reason = (request.POST.get(name, "") for name in ("digest", "why_edit"))
    edited = editing.edit(
        action.pk, by=person(request), digest=digest, arguments=form.arguments, reason=reason
    )
    tell_of_masking(request, reason)
    return edited
