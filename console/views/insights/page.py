from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from console.access import EVERY_ROLE, roles
from console.views.insights import charts, reviewers
from console.views.insights.decisions import agent_records, waits
from console.views.insights.period import PRESETS, USUAL_DAYS, Period, PeriodForm
from console.views.insights.volume import OUTCOMES, volume


@roles(*EVERY_ROLE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    form = PeriodForm(request.GET)
    period = form.cleaned_data["period"] if form.is_valid() else Period.ending_today(USUAL_DAYS)
    staged, waited, agents = volume(period), waits(period), agent_records(period)
    reasons = sum((agent.reasons for agent in agents), Counter[str]())
    decided = sum(agent.decided for agent in agents)
    by_agents = sum(agent.staged for agent in agents)
    context = {
        "problems": [problem for problems in form.errors.values() for problem in problems],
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
    return render(request, "insights/index.html", context, status=400 if form.errors else 200)
