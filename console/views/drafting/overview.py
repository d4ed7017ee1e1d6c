"""A draft's own page, and the ways to start one again."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from approvals.access.second_admin import PATIENCE
from approvals.config.loading import ConfigError
from approvals.drafting import checking, drafts
from approvals.models import ConfigVersion, Drift, User
from approvals.models.people import DECIDING_ROLES
from approvals.models.proposals import ConfigProposal
from approvals.values.errors import Refusal
from console.access import person
from console.views.drafting import wording
from console.views.drafting.opening import as_seen, config_of, for_admins, newer_version, say, seen


class Item(NamedTuple):
    name: str
    sentences: list[wording.Sentence]
    # Empty for one that the draft removes.
    url: str
    verb: str


@for_admins
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    draft = drafts.draft_of(person(request))
    try:
        config = config_of(draft)
    except ConfigError:
        # A stricter release has come since it was saved. The text's page names the keys.
        return redirect("drafting:text")
    differences = [] if drafts.is_empty(draft) else wording.differences(draft, config)
    verbs = {(it.kind, it.name): it.verb for it in differences}
    items: dict[str, list[Item]] = {kind: [] for kind in ("Rule", "Check", "Budget", "Limits")}

    def add(kind: str, name: str, sentences: list[wording.Sentence], route: str, key: Any) -> None:
        url = reverse(f"drafting:{route}", args=[key])
        items[kind].append(Item(name, sentences, url, verbs.get((kind, name), "")))

    for position, rule in enumerate(config.rules):
        kind = "Check" if rule.is_only_a_check else "Rule"
        add(kind, rule.name, wording.of_rule(rule), "rule", position)
    for position, budget in enumerate(config.budgets):
        add("Budget", budget.name, wording.of_budget(budget), "budget", position)
    limits: Any = config.approver_limits
    for role in DECIDING_ROLES:
        add("Limits", f"{role.label}s", wording.of_limits(limits.get(role)), "limit", role.value)
    for gone in (it for it in differences if it.kind in items and not it.after):
        items[gone.kind].append(Item(gone.name, gone.before, "", gone.verb))
    withheld = set(Drift.objects.values_list("connector", flat=True))
    context = {
        "draft": draft,
        "is_empty": drafts.is_empty(draft),
        "differences": differences,
        "entries": items,
        "upstreams": [(name, name in withheld) for name in checking.pinned_in(config)],
        "newer": newer_version(draft),
        "seen": seen(request, draft),
        "last": _last_proposal(person(request)),
    }
    return render(request, "drafting/draft.html", context)


@for_admins
@require_POST
def discard(request: HttpRequest) -> HttpResponse:
    def step() -> str:
        drafts.discard(as_seen(request).author)
        return "Your draft is discarded."

    return _then(request, step, "drafting:draft")


@for_admins
@require_POST
def bring_up_to_date(request: HttpRequest) -> HttpResponse:
    def step() -> str:
        drafts.carry_over(drafts.draft_of(person(request)), by=person(request))
        return "Your draft now has what changed meanwhile, and your own changes."

    return _then(request, step, "drafting:review")


@for_admins
@require_POST
def redraft(request: HttpRequest, proposal_id: int) -> HttpResponse:
    proposal = get_object_or_404(ConfigProposal, pk=proposal_id)

    def step() -> str:
        drafts.refuse_replacing(person(request))
        drafts.carry_over(proposal, by=person(request))
        return f"The changes of proposal {proposal.pk} are in your draft."

    return _then(request, step, "drafting:draft")


@for_admins
@require_POST
def restore(request: HttpRequest, number: int) -> HttpResponse:
    earlier = get_object_or_404(ConfigVersion.objects.defer("stored"), number=number)

    def step() -> str:
        kept = ", ".join(drafts.restore(earlier, by=person(request)))[:300]
        but = f", but for {kept}, which only a shell may change" if kept else ""
        return f"Your draft is now version {number}{but}."

    return _then(request, step, "drafting:review")


def _then(request: HttpRequest, step: Callable[[], str], route: str) -> HttpResponse:
    try:
        messages.success(request, step())
    except Refusal as refusal:
        if isinstance(refusal, ConfigError):
            messages.error(request, "That does not fit what is in force now, so it was not done.")
        say(request, refusal)
        return redirect("drafting:draft")
    return redirect(route)


def _last_proposal(admin: User) -> ConfigProposal | None:
    """Their latest, while it waits or if it has lately come to nothing."""
    own = ConfigProposal.objects.filter(proposed_by=admin).defer("text", "definitions")
    last = own.filter(expires_at__gt=timezone.now() - PATIENCE).order_by("id").last()
    return last if last and last.outcome not in ("agreed", "withdrawn") else None
