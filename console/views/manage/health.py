"""Whether work is moving. This page reads what is recorded and never calls a provider."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Max, Min, Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.audit.progress import verifications
from approvals.config.active import active
from approvals.connectors.protocol import Unavailable
from approvals.connectors.settings import ConnectorSettings, secret
from approvals.models import Action, Attempt, Drift, Role
from approvals.models.audit import LogCheck
from approvals.models.events import Unsealed
from approvals.models.processes import ProviderFailure
from approvals.policy.visibility import visible_to
from approvals.providers.provider_health import KEPT_FOR
from approvals.reconciliation.runs import last_runs
from approvals.runtime import database_trouble, health
from console.access import person, roles

MAX_TROUBLES = 10
LATE = timedelta(seconds=30)
# A refusal, such as "already refunded", is an answer: the connector itself worked.
NO_ANSWER = (Attempt.Outcome.UNKNOWN, Attempt.Outcome.NOT_SENT)


@dataclass(frozen=True)
class ConnectorHealth:
    name: str
    kind: str
    secret_problems: list[str]
    last_attempt: Attempt | None
    last_failure: ProviderFailure | None
    failures: int
    # Staging asks the provider for facts, so a new action shows that it answered.
    staged_at: datetime | None
    withheld: list[str]
    is_by_hand: bool
    attempts: int = 0
    unanswered: int = 0
    attempt_answered_at: datetime | None = None

    @property
    def answered_at(self) -> datetime | None:
        if self.is_by_hand:
            return None
        recovered_at = self.last_failure.answered_at if self.last_failure else None
        moments = (self.attempt_answered_at, self.staged_at, recovered_at)
        return max(filter(None, moments), default=None)

    @property
    def last_attempt_failed(self) -> bool:
        return self.last_attempt is not None and self.last_attempt.outcome in NO_ANSWER

    @property
    def last_call_failed(self) -> bool:
        failure, answered_at = self.last_failure, self.answered_at
        return failure is not None and (answered_at is None or answered_at < failure.at)


@roles(Role.ADMIN)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    troubles = _recent_attempts().filter(outcome__in=(*NO_ANSWER, Attempt.Outcome.FAILED))
    troubles = troubles.filter(visible_to(person(request), through="action"))
    overdue = Action.objects.filter(due_at__lt=Now() - LATE, paused_at=None)
    unsealed = Unsealed.objects.order_by("event_id").values_list("event__at", flat=True)
    config = active()
    context = {
        "status": health.status(),
        "database_trouble": database_trouble.probe(),
        "overdue_since": overdue.aggregate(since=Min("due_at"))["since"],
        "unsealed_since": unsealed.filter(event__at__lt=Now() - LATE).first(),
        "connectors": _connectors(),
        "log_checks": _log_checks(),
        "reconciliations": [line for line in last_runs(config) if line[0] not in config.by_hand],
        "troubles": troubles.order_by("-started_at")[:MAX_TROUBLES],
    }
    return render(request, "manage/health.html", context)


def _log_checks() -> list[tuple[str, str, LogCheck | None]]:
    last = verifications()
    return [
        ("Full log check", "The whole log and every action.", last.get(LogCheck.Kind.VERIFY)),
        ("Hourly log check", "New events, and open actions.", last.get(LogCheck.Kind.HOURLY)),
    ]


def _recent_attempts() -> QuerySet[Any]:
    recent = Attempt.objects.filter(started_at__gt=Now() - KEPT_FOR).exclude(outcome="")
    return recent.annotate(connector=F("action__connector"))


def _connectors() -> list[ConnectorHealth]:
    # One that stopped before its call, to wait its turn for example, says nothing of the provider.
    attempts = _recent_attempts().exclude(sent_at=None)
    unanswered = Q(outcome__in=NO_ANSWER)
    totals = attempts.values("connector").annotate(
        attempts=Count("id"),
        unanswered=Count("id", filter=unanswered),
        attempt_answered_at=Max("finished_at", filter=~unanswered),
    )
    attempt_totals = {row.pop("connector"): row for row in totals}
    failures = ProviderFailure.objects.filter(at__gt=Now() - KEPT_FOR)
    failure_counts = dict(failures.values_list("connector").annotate(Count("id")))
    staged = Action.objects.filter(created_at__gt=Now() - KEPT_FOR).values_list("connector")
    staged_at = dict(staged.annotate(Max("created_at")))
    withheld = Drift.objects.order_by("tool").values_list("tool", "connector")
    last_attempts, last_failures = _last_of_each(attempts), _last_of_each(failures)
    return [
        ConnectorHealth(
            name,
            settings.kind,
            secret_problems(settings),
            last_attempts.get(name),
            last_failures.get(name),
            failure_counts.get(name, 0),
            staged_at.get(name),
            [tool for tool, connector in withheld if connector == name],
            name in active().by_hand,
            **attempt_totals.get(name, {}),
        )
        for name, settings in active().connectors.items()
    ]


def _last_of_each(rows: QuerySet[Any]) -> dict[str, Any]:
    return {row.connector: row for row in rows.order_by("connector", "-id").distinct("connector")}


def secret_problems(settings: ConnectorSettings) -> list[str]:
    problems = []
    for variable in settings.secret_names:
        try:
            secret(variable)
        except Unavailable as problem:
            problems.append(str(problem))
    return problems
