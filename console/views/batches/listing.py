"""The list of batches, and the few that the queue points to."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.batches.groups import Kind, kind_of
from approvals.batches.terms import in_money
from approvals.batches.visibility import batches_for
from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.models import Action, User
from approvals.models.batches import Batch, BatchDecision, BatchRow
from approvals.policy.visibility import visible_to
from approvals.values.money import Money
from approvals.values.redaction import storable_text
from approvals.values.states import OPEN, State
from console.access import EVERY_ROLE, is_htmx, person, roles
from console.paging import page_of
from console.views.asking.navigation import requests_label
from console.views.batches.phase import Phase, phase_of
from console.views.batches.rows import MAX_SEARCH_LENGTH

MAX_BATCHES_IN_QUEUE = 5


class Listed(NamedTuple):
    batch: Batch
    phase: Phase
    totals: list[Money]
    in_queue: int
    troubled: int


class Waiting(NamedTuple):
    """The rows of a batch that a list of the queue leaves to that batch."""

    batch: Batch
    rows: int
    totals: list[Money]


@roles(*EVERY_ROLE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    viewer, config = person(request), active()
    search = storable_text(request.GET.get("q", "").strip()[:MAX_SEARCH_LENGTH])
    batches = batches_for(viewer, config).filter(_matching(search) if search else Q())
    if only_open := request.GET.get("view") == "open":
        batches = batches.filter(finished_at=None)
    page = page_of(batches.select_related("requested_by"), request, ("-created_at", "-id"))
    context = {
        "page": page,
        "listed": _listed(page.rows, viewer, config),
        "search": search,
        "only_open": only_open,
        "may_ask": bool(requests_label(viewer)),
    }
    template = "batches/parts/listed.html" if is_htmx(request) else "batches/index.html"
    return render(request, template, context)


def left_to_batches(actions: QuerySet[Action], viewer: User, config: Config) -> list[Waiting]:
    """The oldest few batches that these rows belong to."""
    unfinished = batches_for(viewer, config).filter(finished_at=None).order_by("created_at")
    theirs = unfinished.filter(Exists(actions.filter(batch=OuterRef("pk"))))
    if not (batches := list(theirs[:MAX_BATCHES_IN_QUEUE])):
        return []
    counts, sums = Counter[str](), defaultdict[str, dict[str, int]](dict)
    alike = actions.filter(batch__in=batches).values_list("batch", "currency")
    for batch_id, currency, count, total in alike.annotate(Count("pk"), Sum("amount")):
        counts[batch_id] += count
        if total is not None:
            sums[batch_id][currency] = int(total)
    return [Waiting(batch, counts[batch.id], in_money(sums[batch.id])) for batch in batches]


def _matching(text: str) -> Q:
    id = found[0] if (found := re.search(r"bat_\w+", text.lower())) else text
    return (
        Q(id=id)
        | Q(personal__name__icontains=text)
        | Q(personal__case__summary__icontains=text)
        | Q(tool__icontains=text.replace(" ", "_"))
        | Q(agent__name__icontains=text)
        | Q(requested_by__username__icontains=text)
    )


def _listed(batches: Sequence[Batch], viewer: User, config: Config) -> list[Listed]:
    """It reads only open and failed rows, so a finished batch costs nothing, however large."""
    counts = defaultdict[str, Counter[Kind]](Counter)
    telling = Action.objects.filter(
        visible_to(viewer, config), batch__in=batches, state__in=[*OPEN, State.FAILED]
    )
    alike = telling.values_list("batch", "state", "with_batch").annotate(Count("pk"))
    for batch_id, state, with_batch, count in alike:
        counts[batch_id][kind_of(BatchRow.Status.STAGED, state, with_batch)] += count
    decisions = list(BatchDecision.objects.filter(batch__in=batches).defer("numbers"))
    return [
        Listed(
            batch,
            phase_of(batch, counts[batch.id], [d for d in decisions if d.batch_id == batch.id]),
            in_money(batch.totals or {}),
            counts[batch.id][Kind.SET_APART],
            counts[batch.id][Kind.TROUBLED],
        )
        for batch in batches
    ]
