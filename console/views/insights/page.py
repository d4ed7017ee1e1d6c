from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.audit.snapshot import snapshot
from approvals.rollups.counting import BREAK, QUICK
from approvals.rollups.reading import Tallies
from console.access import EVERY_ROLE, roles
from console.views.insights import charts, checks, reviewers
from console.views.insights.decisions import agent_records, waits
from console.views.insights.listings import NEWEST_FIRST
from console.views.insights.period import PRESETS
from console.views.insights.scope import Scope, scope_of
from console.views.insights.volume import OUTCOMES, axis_of, volume

MAX_UNCAUGHT_ROWS = 5


@roles(*EVERY_ROLE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    scope = scope_of(request)
    with snapshot():
        context = _figures(scope)
    return render(request, "insights/index.html", context, status=400 if scope.problems else 200)


def _figures(scope: Scope) -> dict[str, Any]:
    period, axis = scope.period, axis_of(scope.period)
    tallies = Tallies(axis.edges, scope.hidden_queues)
    staged, waited, agents = volume(tallies, axis), waits(tallies), agent_records(tallies)
    reasons = sum((agent.reasons for agent in agents), Counter[str]())
    decided = sum(agent.decided for agent in agents)
    by_agents = sum(agent.staged for agent in agents)
    context: dict[str, Any] = {
        "problems": scope.problems,
        "period": period,
        "presets": PRESETS,
        "preset": period.days if period.last == timezone.localdate() else None,
        "zone": timezone.get_current_timezone_name(),
        "outcomes": OUTCOMES,
        "volume": staged,
        "legend": list(zip(OUTCOMES, staged.overall.counts, strict=True)),
        "chart": charts.column_chart(staged.slots),
        "currencies": [
            (row, charts.stacked([it.amount for it in row.sums], 100 / row.total.amount))
            for row in staged.currencies
        ],
        "waits": waited,
        "wait_bars": charts.bars(list(waited.bands.items())),
        "agents": agents,
        "by_agents": by_agents,
        "undos": max(0, staged.overall.total - by_agents),
        "decided": decided,
        "rejection_rate": reasons.total() / decided if decided else None,
        "rejected": reasons.total(),
        "reason_bars": charts.bars(reasons.most_common()),
        "reviewers": reviewers.reviewer_records(tallies),
        "quick": QUICK,
        "long_gap": BREAK,
        "enough": reviewers.ENOUGH,
        "nearly_all": reviewers.NEARLY_ALL,
    }
    if records := checks.check_records(tallies, scope.config):
        context |= {"checks": records, **_about_checks(scope, tallies)}
    return context


def _about_checks(scope: Scope, tallies: Tallies) -> dict[str, Any]:
    rejections = {caught == "true": count for (caught,), count, _ in tallies.totals("rejection")}
    uncaught = checks.with_reasons(checks.uncaught(scope.actions)).order_by(*NEWEST_FIRST)
    return {
        "listings": checks.LISTINGS,
        "overruled_after": checks.ENOUGH,
        "nearly_always": checks.NEARLY_ALWAYS,
        "uncaught": list(uncaught[: min(MAX_UNCAUGHT_ROWS, rejections.get(False, 0))]),
        "uncaught_count": rejections.get(False, 0),
        "rejection_count": sum(rejections.values()),
    }
