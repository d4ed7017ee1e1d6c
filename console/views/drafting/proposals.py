"""Reading a change before it is proposed, and before it is agreed to."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.access.second_admin import other_admins
from approvals.config import active as versions
from approvals.drafting import checking, drafts, proposals
from approvals.models import Role
from approvals.models.proposals import ConfigChange, ConfigProposal
from approvals.values.errors import Invalid, Refusal
from console.access import person, roles
from console.paging import page_of
from console.views.drafting.evidence import evidence
from console.views.drafting.opening import for_admins, newer_version, problems_of, say, seen
from console.views.manage.configuration import changes


@for_admins
@require_http_methods(["GET", "HEAD", "POST"])
def review(request: HttpRequest) -> HttpResponse:
    admin, context, status = person(request), {}, 200
    if request.method == "POST":
        reason, digest = request.POST.get("reason", ""), request.POST.get("digest", "")
        try:
            proposal = proposals.propose(by=admin, digest=digest, reason=reason)
        except Refusal as refusal:
            say(request, refusal)
            context, status = {"reason": reason}, 422
        else:
            messages.success(request, "Proposed. Nothing changes until a second admin agrees.")
            return redirect("drafting:proposal", proposal.pk)
    draft = drafts.draft_of(admin)
    if drafts.is_empty(draft):
        if request.method != "POST":
            messages.info(request, "Your draft changes nothing, so there is nothing to propose.")
        return redirect("drafting:draft")
    shown = {
        **context,
        **_shown(request, draft),
        "newer": newer_version(draft),
        "seen": seen(request, draft),
        "only_admin": not other_admins(admin).exists(),
    }
    return render(request, "drafting/review.html", shown, status=status)


@roles(Role.ADMIN, Role.COMPLIANCE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    every = ConfigProposal.objects.select_related("proposed_by").defer("text", "definitions")
    return render(request, "drafting/proposals.html", {"page": page_of(every, request, ["-id"])})


@roles(Role.ADMIN, Role.COMPLIANCE)
@require_safe
def detail(request: HttpRequest, proposal_id: int) -> HttpResponse:
    return _page(request, proposal_id)


@for_admins
@require_POST
def answer(request: HttpRequest, proposal_id: int) -> HttpResponse:
    admin, reason = person(request), request.POST.get("reason", "")
    try:
        match request.POST.get("answer"):
            case "agree":
                digest = request.POST.get("digest", "")
                version = proposals.agree(proposal_id, by=admin, digest=digest)
                messages.success(request, f"Agreed. Version {version.number} is in force.")
            case "decline":
                proposals.decline(proposal_id, by=admin, reason=reason)
                messages.success(request, "Declined. The configuration stays as it is.")
            case "withdraw":
                proposals.withdraw(proposal_id, by=admin)
                messages.success(request, "Withdrawn. The configuration stays as it is.")
            case _:
                raise Invalid("no_answer", "Choose Agree or Decline.")
    except Refusal as refusal:
        say(request, refusal)
        if reason:
            return _page(request, proposal_id, reason=reason, status=422)
    return redirect("drafting:proposal", proposal_id)


def _page(
    request: HttpRequest, proposal_id: int, reason: str = "", status: int = 200
) -> HttpResponse:
    proposal, viewer = get_object_or_404(ConfigProposal, pk=proposal_id), person(request)
    context = {
        **_shown(request, proposal),
        "proposal": proposal,
        "reason": reason,
        "is_admin": viewer.has_role(Role.ADMIN),
        "obstacle": proposals.why_not(proposal, viewer),
        "can_be_agreed": proposals.can_be_agreed(proposal),
    }
    return render(request, "drafting/proposal.html", context, status=status)


def _shown(request: HttpRequest, change: ConfigChange) -> dict[str, Any]:
    text = {"change": change, "hunks": changes(change.base.source, change.text)}
    if isinstance(change, ConfigProposal) and change.version_id:
        return text | evidence(request, change, versions.version(change.version_id))
    try:
        return text | evidence(request, change, checking.resolved(change))
    except Refusal as refusal:
        # A stricter release has come since it was written.
        return text | {"problems": problems_of(refusal)}
