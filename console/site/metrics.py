"""Prometheus metrics. All come from the database, so any node gives the same answer."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from approvals.models.actions import Action, Attention
from approvals.models.audit import LogCheck
from approvals.models.controls import Pause
from approvals.models.decisions import Attempt
from approvals.models.events import Unsealed
from approvals.models.processes import ProviderFailure
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.runtime import health
from approvals.runtime.clock import database_now
from approvals.values.states import OPEN, State

RECENT = timedelta(minutes=5)


class DatabaseCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = database_now()

        def age(moment: datetime | None) -> float:
            return max((now - moment).total_seconds(), 0) if moment else 0

        by_state = Action.objects.filter(state__in=OPEN).values_list("state")
        counts = dict(by_state.annotate(Count("id")))
        oldest = dict(by_state.annotate(Min("created_at")))
        yield _labelled(
            "open_actions",
            "Actions that are not done.",
            ["state"],
            {(state.value,): counts.get(state, 0) for state in OPEN},
        )
        yield _gauge(
            "queue_age_seconds",
            "Age of the oldest action that waits for a decision.",
            age(oldest.get(State.PENDING)),
        )
        yield _gauge(
            "unknown_outcomes",
            "Actions that may or may not have happened.",
            counts.get(State.UNKNOWN, 0),
        )
        flagged = Action.objects.exclude(attention="").values_list("attention")
        reasons = dict(flagged.annotate(Count("id")))
        yield _labelled(
            "attention_actions",
            "Actions that need a person beyond an ordinary decision.",
            ["reason"],
            {(reason,): reasons.get(reason, 0) for reason in Attention.values},
        )
        due = Action.objects.filter(due_at__isnull=False, paused_at=None)
        yield _gauge(
            "work_overdue_seconds",
            "How long the most overdue send or look-up has waited for a worker.",
            age(due.aggregate(first=Min("due_at"))["first"]),
        )
        unsealed = Unsealed.objects.order_by("event_id").values_list("event__at", flat=True)
        yield _gauge(
            "sealing_lag_seconds",
            "Age of the oldest audit event that is not sealed.",
            age(unsealed.first()),
        )
        yield _gauge("pauses", "Pauses in force.", Pause.objects.in_force().count())
        yield _gauge(
            "unexplained_findings",
            "Differences from the providers' books that nobody has explained.",
            Finding.objects.filter(UNEXPLAINED).count(),
        )
        yield _gauge(
            "failed_log_checks",
            "Of the log's last verification and its last copy, how many failed.",
            LogCheck.objects.filter(passed=False).count(),
        )
        alive = health.status()
        kinds = Counter(process.kind for process in alive.processes)
        yield _labelled(
            "processes",
            "Workers and schedulers that were heard from lately.",
            ["kind"],
            {(kind,): kinds[kind] for kind in ("actions", "background", health.SCHEDULER)},
        )
        yield _gauge(
            "processes_without_redis",
            "Of those, how many cannot use Redis.",
            sum(not process.reaches_redis for process in alive.processes),
        )
        yield from _attempts(since=now - RECENT)
        failures = ProviderFailure.objects.filter(at__gte=now - RECENT).values_list("connector")
        yield _labelled(
            "provider_failed_reads",
            "Reads, checks and look-ups of the last five minutes that got no usable answer.",
            ["connector"],
            {(connector,): count for connector, count in failures.annotate(Count("id"))},
        )


def _attempts(since: datetime) -> Iterator[GaugeMetricFamily]:
    finished = Attempt.objects.filter(started_at__gte=since, finished_at__isnull=False)
    rows = finished.values_list("action__connector", "outcome").annotate(Count("id")).order_by()
    counts = {(connector, outcome): count for connector, outcome, count in rows}
    yield _labelled(
        "provider_attempts", "Attempts of the last five minutes.", ["connector", "outcome"], counts
    )
    accepted = (Attempt.Outcome.SUCCEEDED, Attempt.Outcome.SUBMITTED)
    errors = {(connector,): 0 for connector, _ in counts}
    for (connector, outcome), count in counts.items():
        errors[connector,] += 0 if outcome in accepted else count
    yield _labelled(
        "provider_errors",
        "Attempts of the last five minutes that failed, were not sent or have no known outcome.",
        ["connector"],
        errors,
    )


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"secondkey_{name}", meaning, value=value)


def _labelled(
    name: str, meaning: str, labels: list[str], values: Mapping[Any, int]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"secondkey_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family
