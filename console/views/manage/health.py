"""Whether work is moving. This page reads what is recorded and never calls a provider."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, F, Max, Min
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
from approvals.models.processes import ProviderFailure
from approvals.policy.active import active
from approvals.provider_health import KEPT_FOR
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
    # Staging asks the provider for facts, so a new action shows that it answered.
    staged_at: datetime | None
    failures: int
    last_failure: ProviderFailure | None

    @property
    def unanswered(self) -> int:
        return sum(attempt.outcome in NO_ANSWER for attempt in self.attempts)

    @property
    def answered_at(self) -> datetime | None:
        moments = [it.finished_at for it in self.attempts if it.outcome not in NO_ANSWER]
        moments += [self.staged_at, self.last_failure.answered_at if self.last_failure else None]
        return max(filter(None, moments), default=None)

    @property
    def last_attempt_failed(self) -> bool:
        return bool(self.attempts) and self.attempts[0].outcome in NO_ANSWER

    @property
    def last_call_failed(self) -> bool:
        failure, answered_at = self.last_failure, self.answered_at
        return failure is not None and (answered_at is None or answered_at < failure.at)


@roles(Role.ADMIN)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    attempts = list(
        Attempt.objects.filter(started_at__gt=Now() - KEPT_FOR)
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
        "connectors": connector_health(attempts),
        "troubles": [
            attempt
            for attempt in attempts
            if attempt.outcome in (*NO_ANSWER, Attempt.Outcome.FAILED)
        ][:MOST_TROUBLES],
        "most_attempts": MOST_ATTEMPTS,
    }
    return render(request, "manage/health.html", context)


def connector_health(attempts: list[Attempt]) -> list[ConnectorHealth]:
    """`attempts` carry their action's `connector`."""
    since = Now() - KEPT_FOR
    staged = Action.objects.filter(created_at__gt=since).values_list("connector")
    staged_at = dict(staged.annotate(Max("created_at")))
    failures = ProviderFailure.objects.filter(at__gt=since)
    counts = dict(failures.values_list("connector").annotate(Count("id")))
    last = {it.connector: it for it in failures.order_by("connector", "-id").distinct("connector")}
    return [
        ConnectorHealth(
            name,
            settings.kind,
            secret_problems(settings),
            [it for it in attempts if it.connector == name],  # type: ignore[attr-defined]
            staged_at.get(name),
            counts.get(name, 0),
            last.get(name),
        )
        for name, settings in active().connectors.items()
    ]


def secret_problems(settings: ConnectorSettings) -> list[str]:
    problems = []
    for variable in settings.secret_names:
        try:
            secret(variable)
        except Unavailable as problem:
            problems.append(str(problem))
    return problems
