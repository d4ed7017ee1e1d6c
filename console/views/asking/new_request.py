"""Fill in a tool's form, see what would happen, and stage exactly what was shown."""

import hashlib
import json
import re
import secrets
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.batches.upload_keys import known_money
from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.lifecycle.asking.previewing import preview
from approvals.lifecycle.asking.staging import stage
from approvals.policy.menu import in_console
from approvals.policy.visibility import hidden_among_warnings, warning_text
from approvals.tools.arguments import normalise
from approvals.values.errors import Invalid, Refusal
from approvals.values.redaction import redact_text
from console.access import person, signed_in
from console.views.asking.forms import CaseForm, permitted_tool
from console.views.asking.shown import arguments_reader, for_people
from console.views.inputs.form import ArgumentsForm

_NOT_CARRIED = ("csrfmiddlewaretoken", "step", "shown", "reshape")


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def ask(request: HttpRequest, tool_name: str) -> HttpResponse:
    config, posted = active(), request.POST if request.method == "POST" else None
    tool = permitted_tool(request, config, tool_name)
    inputs = ArgumentsForm(tool, config, posted)
    is_editing = inputs.is_reshaping or request.POST.get("step") == "change"
    form = CaseForm(initial=request.POST.dict()) if is_editing else CaseForm(posted)
    context = {"tool": tool, "inputs": inputs, "form": form, "key": _key(request)}
    if posted is None or is_editing:
        return render(request, "asking/form.html", context)
    status = 422
    if all([inputs.is_valid(), form.is_valid()]):
        try:
            return _preview_or_stage(request, config, inputs, form.case, _key(request))
        except Refusal as refusal:
            context["refused"], status = for_people(refusal.message), refusal.status
    return render(request, "asking/form.html", context, status=status)


def _key(request: HttpRequest) -> str:
    """One for each time that the form is opened, so that it stages at most one action."""
    key = request.POST.get("key") or secrets.token_hex(16)
    if not re.fullmatch("[0-9a-f]{32}", key):
        raise BadRequest("This form is damaged. Open it again.")
    return key


def _preview_or_stage(
    request: HttpRequest, config: Config, inputs: ArgumentsForm, case: dict[str, Any], key: str
) -> HttpResponse:
    tool, caller = inputs.tool, in_console(person(request))
    arguments = normalise(tool, inputs.arguments)
    # With the configuration, since another could apply at once what was said to wait for people.
    shown = hashlib.sha256(json.dumps([config.number, arguments, case]).encode()).hexdigest()
    is_confirmed = request.POST.get("step") == "stage"
    if is_confirmed and request.POST.get("shown") == shown:
        return _stage(request, key, tool=tool.name, arguments=inputs.arguments, case=case)
    foreseen = preview(caller, tool=tool.name, arguments=inputs.arguments, case=case)
    if foreseen.outcome == "refused":
        raise Invalid(foreseen.code, foreseen.why)
    reader = arguments_reader(config, tool.name, known_money(tool, arguments))
    hidden = hidden_among_warnings(foreseen.warnings, person(request), config)
    context = {
        "tool": tool,
        "preview": foreseen,
        "warnings": [redact_text(warning_text(each, hidden)) for each in foreseen.warnings],
        "pairs": reader.pairs(arguments),
        "case": case,
        "shown": shown,
        "has_changed": is_confirmed,
        "carried": [
            (name, value)
            for name, value in (request.POST.dict() | {"key": key}).items()
            if name not in _NOT_CARRIED
        ],
    }
    return render(request, "asking/preview.html", context)


def _stage(request: HttpRequest, key: str, **write: Any) -> HttpResponse:
    asker = person(request)
    try:
        action, _ = stage(in_console(asker), idempotency_key=f"form:{asker.pk}:{key}", **write)
    except Refusal as refusal:
        if refusal.code != "idempotency_key_reused":
            raise
        messages.error(
            request,
            "That form had already been sent, as the request below, so your change was not "
            "staged. To ask for something else, start a new request.",
        )
        return redirect("asking:request", refusal.extra["action_id"])
    return redirect("asking:request", action.id)
