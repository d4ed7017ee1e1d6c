"""What an upstream offers now: operations to add as tools, and definitions that have changed."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from approvals.config.definitions import fingerprint
from approvals.config.upstream_tools import description_of
from approvals.drafting import checking, drafts, operations
from approvals.models.proposals import ConfigDraft
from approvals.values.errors import NotFound, Refusal
from console.access import person
from console.views.drafting.opening import as_seen, config_of, for_admins, problems_of, say, seen
from console.views.manage.configuration import changes

# A form holds at most 1,000 fields, and a person reads far fewer.
MAX_LISTED = 200


@for_admins
@require_http_methods(["GET", "HEAD", "POST"])
def index(request: HttpRequest, connector: str) -> HttpResponse:
    draft = drafts.draft_of(person(request))
    if connector not in checking.pinned_in(config_of(draft)):
        raise NotFound("not_found", "No connector of that name lists its operations.")
    if request.method == "POST":
        try:
            messages.success(request, _take(request, connector))
        except Refusal as refusal:
            say(request, refusal)
            return redirect(request.get_full_path())
        return redirect("drafting:review")
    search = request.GET.get("q", "").strip()
    context = {"connector": connector, "search": search, "seen": seen(request, draft)}
    try:
        context |= _offered(draft, connector, search.casefold())
    except Refusal as refusal:
        context["problems"] = problems_of(refusal)
    return render(request, "drafting/operations.html", context)


def _take(request: HttpRequest, connector: str) -> str:
    draft, ticked = as_seen(request), request.POST.getlist("operation")
    if "accept" in request.POST:
        operations.accept(draft, connector, ticked)
        return "The new definitions are in your draft. They are not in force yet."
    operations.pick(draft, connector, ticked)
    return "Added to your draft. Once they are in force, grant them to an agent under Agents."


def _offered(draft: ConfigDraft, connector: str, search: str) -> dict[str, Any]:
    lacking = operations.lacking(draft, connector)
    found = [
        (one, description)
        for one in lacking
        for description in [description_of(one.operation)]
        if search in f"{one.name} {one.operation.name} {description}".casefold()
    ]
    changed = operations.changed(draft, connector)
    return {
        "changed": [(it, it.after and fingerprint(it.after), changes(*it.texts)) for it in changed],
        "can_accept": any(change.after for change in changed),
        "lacking": len(lacking),
        "found": len(found),
        "listed": [(one, about, fingerprint(one.operation)) for one, about in found[:MAX_LISTED]],
    }
