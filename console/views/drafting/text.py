"""The whole configuration as text: to edit what no form covers, and to download."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from approvals.drafting import checking, drafts
from approvals.models import ConfigVersion, Role
from approvals.models.proposals import ConfigProposal
from approvals.values.errors import Refusal
from console.access import is_htmx, person, roles
from console.views.drafting import wording
from console.views.drafting.opening import as_seen, for_admins, problems_of, seen


@for_admins
@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest) -> HttpResponse:
    draft, status = drafts.draft_of(person(request)), 200
    typed = request.POST.get("text", draft.text)
    context: dict[str, Any] = {"text": typed, "seen": seen(request, draft)}
    try:
        if request.method == "POST":
            draft = drafts.edited(as_seen(request), typed)
            if not is_htmx(request):
                drafts.save(draft)
                messages.success(request, "Saved in your draft. It is not in force yet.")
                return redirect("drafting:review")
        config = checking.resolved(draft)
        context["differences"] = wording.differences(draft, config)
        context["advice"] = wording.new_doubts(draft, config)
    except Refusal as refusal:
        context["problems"] = problems_of(refusal)
        if request.method == "POST":
            status = 409 if refusal.status == 409 else 422
    if is_htmx(request):
        return render(request, "drafting/text_check.html", context)
    return render(request, "drafting/text.html", context, status=status)


@roles(Role.ADMIN, Role.COMPLIANCE)
@require_safe
def of_version(request: HttpRequest, number: int) -> HttpResponse:
    version = get_object_or_404(ConfigVersion.objects.defer("stored"), number=number)
    return _download(version.source, f"secondkey-version-{number}.toml")


@roles(Role.ADMIN, Role.COMPLIANCE)
@require_safe
def of_proposal(request: HttpRequest, proposal_id: int) -> HttpResponse:
    proposal = get_object_or_404(ConfigProposal, pk=proposal_id)
    return _download(proposal.text, f"secondkey-proposal-{proposal_id}.toml")


def _download(text: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(text, "application/toml; charset=utf-8", headers=headers)
