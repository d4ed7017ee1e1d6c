from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.values.states import State
from console.access import EVERY_ROLE, roles
from console.views.insights import charts, checks, reviewers
from console.views.insights.decisions import agent_records, waits
from console.views.insights.listings import NEWEST_FIRST
from console.views.insights.period import PRESETS
from console.views.insights.scope import Scope, scope_of
from console.views.insights.volume import OUTCOMES, volume

MAX_UNCAUGHT_ROWS = 5


@roles(*EVERY_ROLE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    scope = scope_of(request)
    period, actions = scope.period, scope.actions
    staged, waited, agents = volume(actions, period), waits(actions), agent_records(actions)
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
        "reviewers": reviewers.reviewer_records(period),
        "quick": reviewers.QUICK,
        "long_gap": reviewers.BREAK,
        "enough": reviewers.ENOUGH,
        "nearly_all": reviewers.NEARLY_ALL,
    }
    if any(agent.with_checks for agent in agents) or any(it.warn for it in scope.config.rules):
        context |= _about_checks(scope)
    return render(request, "insights/index.html", context, status=400 if scope.problems else 200)


def _about_checks(scope: Scope) -> dict[str, Any]:
    uncaught = checks.uncaught(scope.actions)
    return {
        "checks": checks.check_records(scope.actions, scope.config),
        "listings": checks.LISTINGS,
        "overruled_after": checks.ENOUGH,
        "nearly_always": checks.NEARLY_ALWAYS,
        "uncaught": list(checks.with_reasons(uncaught).order_by(*NEWEST_FIRST)[:MAX_UNCAUGHT_ROWS]),
        "uncaught_count": uncaught.count(),
        "rejection_count": scope.actions.filter(state=State.REJECTED).count(),
    }
