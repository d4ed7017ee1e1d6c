from datetime import datetime, timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from approvals.access.limits import in_words
from approvals.audit.progress import standing_result
from approvals.compliance.past_authority import AccessHistory
from approvals.compliance.past_teams import covers_at
from approvals.compliance.report import controls_report, departures
from console.access import roles
from console.views.audit.forms import MomentForm, ReportForm

# An action leaves two or three such events. Beyond this, a browser would wait too long.
MAX_DEPARTURES = 100_000


@roles("compliance")
@require_safe
def controls(request: HttpRequest) -> HttpResponse:
    form = ReportForm(request.GET)
    context: dict[str, Any] = {"form": form, "now": timezone.now()}
    if form.is_valid():
        since, before = form.cleaned_data["period"]
        if departures(since, before)[: MAX_DEPARTURES + 1].count() > MAX_DEPARTURES:
            form.add_error(
                None,
                "This period holds too many actions for one page. Choose a shorter one, or have "
                "`secondkey audit controls` run on the server, which has no limit.",
            )
        else:
            report = controls_report(since, before)
            context |= {
                "report": report,
                "period": _as_typed(since, before),
                "sums": [money for _, money in sorted(report.sums.items())],
                "received": [money for _, money in sorted(report.received.items())],
                "outcomes": report.outcomes.most_common(),
                "approvers": report.approvals_by_person.most_common(),
                "under_cover": report.under_cover.most_common(),
                "check": standing_result(),
            }
    return render(request, "audit/controls.html", context, status=400 if form.errors else 200)


def _as_typed(since: datetime, before: datetime) -> str:
    """The period as a query for the explorer, whose `until` names the last second in it."""
    ends = {"since": since, "until": before - timedelta.resolution}
    return urlencode(
        {name: timezone.localtime(at).isoformat(" ", "seconds") for name, at in ends.items()}
    )


@roles("compliance")
@require_safe
def access(request: HttpRequest) -> HttpResponse:
    form = MomentForm(request.GET)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        now, asked = timezone.now(), form.cleaned_data["at"]
        moment = min(asked.end, now) if asked else now
        history = AccessHistory(moment)
        context |= {
            "moment": moment,
            "configuration": history.configuration(),
            "people": [
                (one, in_words(one.per_action), in_words(one.per_day)) for one in history.people()
            ],
            "agents": history.agents(),
            "confined": history.confined(),
            "covers": covers_at(moment),
        }
    return render(request, "audit/access.html", context, status=400 if form.errors else 200)
