"""The queue: what needs a person, why, and who has it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import BooleanField, Count, ExpressionWrapper, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.config.active import active
from approvals.config.team_tables import queue_key
from approvals.lifecycle.deciding import teamwork
from approvals.models import Action, Agent, User
from approvals.policy.seats import seats_of
from approvals.policy.visibility import hidden_queues
from approvals.values.money import Money
from approvals.values.states import WAITING, Effect
from console.access import EVERY_ROLE, is_htmx, person, roles
from console.paging import page_of
from console.views.batches.listing import left_to_batches
from console.views.review.flags import Flag, flags_for
from console.views.review.selection import LIVE, Selection, close_to_expiry
from console.views.review.threads import Position, positions_of


@dataclass(frozen=True)
class Row:
    action: Action
    flags: list[Flag]
    holder: User | None
    selectable: bool
    position: Position | None


@roles(*EVERY_ROLE)
@require_safe
def queue(request: HttpRequest) -> HttpResponse:
    viewer, config = person(request), active()
    selection = Selection(request.GET, viewer, config)
    actions = selection.actions.select_related("assignee", "decided_by").annotate(
        expiring=ExpressionWrapper(close_to_expiry(), BooleanField())
    )
    page = page_of(actions.defer("facts", "staged_facts", "result"), request, selection.tab.order)
    flags = flags_for(page.rows, viewer, config)
    positions = positions_of(page.rows, viewer)
    rows = [
        Row(
            action,
            flags[action.id],
            teamwork.holder(action),
            selectable=viewer.decides and action.state in WAITING,
            position=positions.get(action.id),
        )
        for action in page.rows
    ]
    context = {
        "selection": selection,
        "page": page,
        "rows": rows,
        "has_ticks": viewer.decides and selection.tab.name not in ("to_do", "running", "done"),
        "is_new_install": not rows and not Action.objects.exists(),
        "batches": left_to_batches(selection.left_to_batches, viewer, config),
        "tabs": _tabs(selection, viewer),
        "named_queues": _named_queues(selection),
        **_totals(selection, page.rows),
    }
    if is_htmx(request):
        return render(request, "review/queue_live.html", context)
    context["covered"] = [seat.absent for seat in seats_of(viewer) if seat.absent]
    agents = Agent.objects.order_by("name").values_list("name", flat=True)
    tools = [name for name, tool in config.tools.items() if tool.is_write]
    # A link may name a tool that has since left the configuration.
    for name, known in (("agent", agents), ("tool", tools)):
        context[f"{name}s"] = sorted({*known, selection.typed.get(name, "")} - {""})
    return render(request, "review/queue.html", context)


def _tabs(selection: Selection, viewer: User) -> list[dict[str, Any]]:
    tabs = [tab for tab in selection.tabs if viewer.decides or tab.name != "mine"]
    counts = selection.filtered.filter(LIVE, selection.in_named_queue).aggregate(
        **{f"in_{tab.name}": Count("pk", filter=tab.matches) for tab in tabs if tab.is_live}
    )
    return [
        {"tab": tab, "count": counts.get(f"in_{tab.name}"), "query": selection.query(view=tab.name)}
        for tab in tabs
    ]


def _named_queues(selection: Selection) -> list[dict[str, Any]]:
    counts: dict[str, int] = {}
    if selection.tab.is_live:
        named = selection.filtered.filter(selection.tab.matches, ~Q(queue=""))
        counts = dict(named.values_list("queue").annotate(Count("pk")))
    chosen = selection.typed.get("queue", "")
    hidden = hidden_queues(selection.person, selection.config)
    configured = [name for name in selection.config.queues if queue_key(name) not in hidden]
    names = sorted({"", chosen, *configured, *counts})
    return [
        {
            "name": name,
            "count": counts.get(name),
            "query": selection.query(queue=name),
            "current": name == chosen,
        }
        for name in (names if len(names) > 1 else [])
    ]


def _totals(selection: Selection, shown: Sequence[Action]) -> dict[str, Any]:
    """Of the whole queue if it is live. History is too long to add up, so there, of the page."""
    if not selection.tab.is_live:
        return {"count": len(shown), **totals_of(shown)}
    sums = selection.actions.values_list("effect", "incoming", "currency", "exponent").annotate(
        Count("pk"), Sum("amount")
    )
    amounts = [
        (_kind(effect, incoming), Money(int(total), code, places))
        for effect, incoming, code, places, _, total in sums
        if total
    ]
    return {"count": sum(count for *_, count, _ in sums), **_by_kind(amounts)}


def totals_of(actions: Sequence[Action]) -> dict[str, list[Money]]:
    return _by_kind([(_kind(it.effect, it.incoming), it.money) for it in actions if it.money])


def _kind(effect: str, incoming: bool) -> str:
    """Only `totals` is paid out. A reversible write's amount may only be what a record is worth."""
    if incoming:
        return "incoming_totals"
    return "reversible_totals" if effect == Effect.REVERSIBLE else "totals"


def _by_kind(amounts: list[tuple[str, Money]]) -> dict[str, list[Money]]:
    sums: Counter[tuple[str, str, int]] = Counter()
    for name, money in amounts:
        sums[name, money.currency, money.exponent] += money.amount
    totals: dict[str, list[Money]] = {"totals": [], "reversible_totals": [], "incoming_totals": []}
    for (name, currency, exponent), total in sorted(sums.items()):
        totals[name].append(Money(total, currency, exponent))
    return totals
