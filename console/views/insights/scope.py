"""What one request for Insights covers."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import HttpRequest

from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.models import Action
from approvals.policy.visibility import hidden_queues, spellings_of
from console.access import person
from console.views.insights.period import USUAL_DAYS, Period, PeriodForm


@dataclass(frozen=True)
class Scope:
    config: Config
    period: Period
    # With the period that was asked for, which the usual one then replaces.
    problems: list[str]
    # Those that the viewer may not see, as actions spell them.
    hidden_queues: list[str]
    # Those that were staged in the period, in any other queue.
    actions: QuerySet[Action]


def scope_of(request: HttpRequest) -> Scope:
    form, config = PeriodForm(request.GET), active()
    period = form.cleaned_data["period"] if form.is_valid() else Period.ending_today(USUAL_DAYS)
    problems = [str(problem) for problems in form.errors.values() for problem in problems]
    staged = Action.objects.filter(created_at__gte=period.start, created_at__lt=period.end)
    hidden = spellings_of(hidden_queues(person(request), config))
    return Scope(config, period, problems, hidden, staged.exclude(queue__in=hidden))
