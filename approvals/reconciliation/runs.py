"""Reconcile every provider that moves money. Runs may overlap."""

from dataclasses import replace
from datetime import datetime
from itertools import chain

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
from approvals.models import ConfigVersion
from approvals.models.reconciliation import UNEXPLAINED, Finding, Reconciliation
from approvals.providers.calling import provider, provider_words
from approvals.reconciliation import findings, hourly
from approvals.reconciliation.comparison import CLOCK_MARGIN, PERIOD, Comparison
from approvals.reconciliation.customers import learn_customers
from approvals.runtime.clock import FULL_RUN_AFTER, database_now
from approvals.runtime.wake import wake
from approvals.tools.definition import Tool
from approvals.values.actors import SCHEDULER, Actor
from approvals.values.errors import Busy, Invalid
from approvals.values.redaction import storable_text
from approvals.values.states import Effect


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


def latest(connector: str, tool: str, *, hourly: bool = False) -> Reconciliation | None:
    runs = Reconciliation.objects.filter(connector=connector, tool=tool, hourly=hourly)
    return runs.order_by("-id").first()


def last_runs(config: Config) -> list[tuple[str, str, bool, Reconciliation | None]]:
    """Connector, tool, whether hourly, and the run. Hourly runs follow a full one that compared."""
    lines = []
    for connector, tool in reconciled(config):
        full, recent = latest(connector, tool), latest(connector, tool, hourly=True)
        lines.append((connector, tool, False, full))
        if full and full.result == Reconciliation.Result.COMPARED:
            lines.append((connector, tool, True, recent))
    return lines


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
    return [
        _run(config, _comparison(config, connector, tool, start, end), by)
        for connector, tool in reconciled(config)
    ]


def reconcile_hourly() -> list[Reconciliation]:
    """What is new since the last run, or the whole period where that is due."""
    config, now = active(), database_now()
    runs = []
    for connector, tool in reconciled(config):
        comparison = _comparison(config, connector, tool, now - PERIOD, now)
        if reached := _compared_until(connector, tool, now):
            # The last run passed over actions that were being sent.
            comparison.since, comparison.hourly = reached - CLOCK_MARGIN, True
        runs.append(_run(config, comparison, SCHEDULER))
    return runs


def _compared_until(connector: str, tool: str, now: datetime) -> datetime | None:
    """Where an hourly run may go on from. None if a full one is due."""
    full = latest(connector, tool)
    if (
        not full
        or full.result != Reconciliation.Result.COMPARED
        or full.until - full.since < PERIOD
        or not now - FULL_RUN_AFTER < full.until <= now
        # The connector may lead to another account now.
        or ConfigVersion.objects.filter(applied_at__gt=full.until).exists()
    ):
        return None
    since_then = Reconciliation.objects.filter(
        connector=connector, tool=tool, id__gte=full.pk, result=full.result, until__lte=now
    )
    return max(since_then.values_list("until", flat=True))


def _comparison(
    config: Config, connector: str, tool: str, since: datetime, until: datetime
) -> Comparison:
    in_use = set(config.tools[tool].routes.values())
    return Comparison(connector, tool, since, until, database_now(), in_use)


def _compare(config: Config, comparison: Comparison) -> bool:
    """False if an hourly run met what only the whole list can settle."""
    tool = config.tools[comparison.tool]
    loose = hourly.LooseEnds.before(comparison) if comparison.hourly else None
    if loose and len(loose.periods) > hourly.MAX_PERIODS:
        return False
    with provider(config, comparison.connector) as connector:
        period = (comparison.since - CLOCK_MARGIN, comparison.until + CLOCK_MARGIN)
        listed = chain(
            connector.effects(tool.name, *period),
            loose.listed_by(connector, tool.name) if loose else (),
        )
        comparison.against(_in_minor_units(effect, tool) for effect in listed)
        comparison.unlisted = _no_longer_listed(connector, comparison)
    if not loose:
        return True
    hourly.leave_repeats_standing(comparison)
    return not loose.need_the_whole_list(comparison)


def _run_in_full(config: Config, part: Comparison, by: Actor) -> Reconciliation:
    whole = _comparison(config, part.connector, part.tool, part.until - PERIOD, part.until)
    whole.updated = part.updated
    return _run(config, whole, by)


def _run(config: Config, comparison: Comparison, by: Actor) -> Reconciliation:
    name, tool = comparison.connector, comparison.tool
    since, until = comparison.since, comparison.until
    run = Reconciliation(connector=name, tool=tool, since=since, until=until, started_by=by.name)
    run.hourly = comparison.hourly
    try:
        if not _compare(config, comparison):
            return _run_in_full(config, comparison, by)
        run.result = Reconciliation.Result.COMPARED
    except CannotList as error:
        if run.hourly:
            return _run_in_full(config, comparison, by)
        run.result, run.problem = Reconciliation.Result.NO_LIST, provider_words(error)
        earlier = latest(name, tool)
        run.polled_to = comparison.poll(earlier.polled_to if earlier else "")
    except (ConnectorError, Busy) as error:
        run.result, run.problem = Reconciliation.Result.FAILED, provider_words(error)
        # Half a list shows what is wrong, but not that anything has come right.
        comparison.examined.intersection_update(comparison.findings)
        if run.hourly:
            hourly.leave_repeats_standing(comparison)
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
        detail |= {"hourly": True} if run.hourly else {}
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
