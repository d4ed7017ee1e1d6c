"""Reconcile every provider that moves money. Runs may overlap."""

from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max, Min

from approvals.audit.record import record
from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.connectors.protocol import (
    CannotList,
    Connector,
    ConnectorError,
    ProviderEffect,
    Unavailable,
)
from approvals.models.reconciliation import UNEXPLAINED, Finding, Reconciliation
from approvals.providers.calling import provider, provider_words
from approvals.reconciliation import findings
from approvals.reconciliation.comparison import Comparison
from approvals.reconciliation.customers import learn_customers
from approvals.runtime.clock import database_now
from approvals.runtime.wake import wake
from approvals.tools.definition import Tool
from approvals.values.actors import Actor
from approvals.values.errors import Busy, Invalid
from approvals.values.redaction import storable_text
from approvals.values.states import Effect

# A card refund can fail up to 30 days after it succeeded.
PERIOD = timedelta(days=35)
# The provider's clock is not ours, so its list is read a little beyond the period.
CLOCK_MARGIN = timedelta(minutes=10)


def reconciled(config: Config) -> list[tuple[str, str]]:
    """Connector and tool: every irreversible tool with an amount."""
    return sorted(
        {
            (connector, tool.name)
            for tool in config.tools.values()
            if tool.effect == Effect.IRREVERSIBLE and tool.money and tool.hook.is_listed
            for connector in tool.routes.values()
        }
    )


def latest(connector: str, tool: str) -> Reconciliation | None:
    return Reconciliation.objects.filter(connector=connector, tool=tool).order_by("-id").first()


def request_run(*, by: Actor) -> None:
    """Have a worker do it, since a long list takes longer than a page may."""
    with transaction.atomic():
        record("reconciliation.requested", actor=by)
        wake("secondkey.reconcile", by.name, queue="background")


def reconcile(
    *, by: Actor, since: datetime | None = None, until: datetime | None = None
) -> list[Reconciliation]:
    config, now = active(), database_now()
    end = min(until or now, now)
    start = since or end - PERIOD
    if start >= end:
        raise Invalid("empty_period", "The period must start before it ends, and in the past.")
    runs = []
    for connector, tool in reconciled(config):
        in_use = set(config.tools[tool].routes.values())
        runs.append(
            _run(config, Comparison(connector, tool, start, end, database_now(), in_use), by)
        )
    return runs


def _run(config: Config, comparison: Comparison, by: Actor) -> Reconciliation:
    name, tool = comparison.connector, comparison.tool
    since, until = comparison.since, comparison.until
    run = Reconciliation(connector=name, tool=tool, since=since, until=until, started_by=by.name)
    try:
        with provider(config, name) as connector:
            listed = connector.effects(tool, since - CLOCK_MARGIN, until + CLOCK_MARGIN)
            comparison.against(_in_minor_units(effect, config.tools[tool]) for effect in listed)
            comparison.unlisted = _no_longer_listed(connector, comparison)
        run.result = Reconciliation.Result.COMPARED
    except CannotList as error:
        run.result, run.problem = Reconciliation.Result.NO_LIST, provider_words(error)
        earlier = latest(name, tool)
        run.polled_to = comparison.poll(earlier.polled_to if earlier else "")
    except (ConnectorError, Busy) as error:
        run.result, run.problem = Reconciliation.Result.FAILED, provider_words(error)
        # Half a list shows what is wrong, but not that anything has come right.
        comparison.examined.intersection_update(comparison.findings)
    run.problem = f"{run.problem} {comparison.unanswered}".strip()
    run.listed, run.updated = comparison.listed, comparison.updated
    learn_customers(config, comparison, may_ask=run.result == Reconciliation.Result.COMPARED)
    with transaction.atomic():
        run.finished_at = database_now()
        findings.store(comparison, run.finished_at)
        run.unexplained = Finding.objects.filter(UNEXPLAINED, connector=name, tool=tool).count()
        run.save()
        counts = {"listed": run.listed, "updated": run.updated, "unexplained": run.unexplained}
        period = {"since": since.isoformat(), "until": until.isoformat()}
        detail = {"connector": name, "result": run.result, **period, **counts}
        record("reconciliation.finished", actor=by, tool=tool, detail=detail)
    return run


def _in_minor_units(effect: ProviderEffect, tool: Tool) -> ProviderEffect:
    """A provider lists amounts as the tool takes them."""
    assert tool.money
    currency = effect.currency or tool.money.fixed_currency
    if effect.amount is None or (tool.money.unit == "minor" and type(effect.amount) is int):
        return replace(effect, currency=currency)
    try:
        money = tool.money.read(effect.amount, currency or "")
    except ValueError:
        why = tool.money.requirement(currency) if currency else "needs a currency"
        raise Unavailable(f"In its list, the amount of {effect.reference} {why}.") from None
    return replace(effect, amount=money.amount, currency=currency)


def _no_longer_listed(connector: Connector, comparison: Comparison) -> set[str]:
    """Subjects of findings that a whole list lacks, although its period would hold them."""
    standing = comparison.standing().exclude(kind=Finding.Kind.MISSING)
    in_period = standing.filter(happened_at__range=(comparison.since, comparison.until))
    gone = set(in_period.values_list("subject", flat=True)) - comparison.seen
    # An effect with no date may only have grown too old for the period. So the provider is asked
    # again for the period that it was first listed in.
    undated = standing.filter(happened_at=None, found_at__gte=comparison.since)
    absent = [finding for finding in undated if finding.subject not in comparison.seen]
    if absent:
        first_listed = Reconciliation.objects.filter(
            connector=comparison.connector,
            tool=comparison.tool,
            finished_at__in={finding.found_at for finding in absent},
        ).aggregate(since=Min("since"), until=Max("until"))
        effects = connector.effects(
            comparison.tool,
            first_listed["since"] - CLOCK_MARGIN,
            first_listed["until"] + CLOCK_MARGIN,
        )
        still_there = {storable_text(effect.reference) for effect in effects}
        gone |= {finding.subject for finding in absent} - still_there
    return gone
