"""Whether work is moving. This page reads what is recorded and never calls a provider."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F, Min
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals import health
from approvals.connectors.protocol import Unavailable
from approvals.connectors.registry import secret
from approvals.connectors.settings import ConnectorSettings
from approvals.models import Action, Attempt, Role
from approvals.models.events import Unsealed
from approvals.policy.active import active
from console.access import roles

MOST_ATTEMPTS = 500
MOST_TROUBLES = 10
LATE = timedelta(seconds=30)
# A refusal, such as "already refunded", is an answer: the connector itself worked.
NO_ANSWER = (Attempt.Outcome.UNKNOWN, Attempt.Outcome.NOT_SENT)


@dataclass(frozen=True)
class ConnectorHealth:
    name: str
    kind: str
    secret_problems: list[str]
    # Newest first.
    attempts: list[Attempt]

    @property
    def unanswered(self) -> int:
        return sum(attempt.outcome in NO_ANSWER for attempt in self.attempts)

    @property
    def failing(self) -> bool:
        return bool(self.attempts) and self.attempts[0].outcome in NO_ANSWER


@roles(Role.ADMIN)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    attempts = list(
        Attempt.objects.filter(started_at__gt=Now() - timedelta(hours=24))
        .exclude(outcome="")
        .annotate(connector=F("action__connector"))
        .order_by("-started_at")[:MOST_ATTEMPTS]
    )
    overdue = Action.objects.filter(due_at__lt=Now() - LATE, paused_at=None)
    unsealed = Unsealed.objects.order_by("event_id").values_list("event__at", flat=True)
    context = {
        "status": health.status(),
        "overdue_since": overdue.aggregate(since=Min("due_at"))["since"],
        "unsealed_since": unsealed.filter(event__at__lt=Now() - LATE).first(),
        "connectors": [
            ConnectorHealth(
                name,
                settings.kind,
                secret_problems(settings),
                [attempt for attempt in attempts if attempt.connector == name],
            )
            for name, settings in active().connectors.items()
        ],
        "troubles": [
            attempt
            for attempt in attempts
            if attempt.outcome in (*NO_ANSWER, Attempt.Outcome.FAILED)
        ][:MOST_TROUBLES],
        "most_attempts": MOST_ATTEMPTS,
    }
    return render(request, "manage/health.html", context)


def secret_problems(settings: ConnectorSettings) -> list[str]:
    problems = []
    for variable in settings.secret_names:
        try:
            secret(variable)
        except Unavailable as problem:
            problems.append(str(problem))
    return problems
