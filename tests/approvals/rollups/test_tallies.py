"""What Insights shows, against the same figures taken in plain Python from every row."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from math import ceil, floor
from types import SimpleNamespace

import pytest
from django.utils import timezone
from django.utils.dateformat import format as format_date

from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.models import Action, Event
from approvals.models.rollups import DECISIONS, StaleQuarter, Tally
from approvals.rollups import tallies
from approvals.rollups.counting import BREAK, QUICK
from approvals.values.states import WAITING
from console.views.insights import page
from console.views.insights.decisions import BANDS, LONGEST_BAND
from console.views.insights.period import Period
from console.views.insights.scope import Scope
from console.views.insights.volume import OUTCOMES
from tests.approvals.rollups.random_past import RandomPast

# With a day on which the clocks change: by half an hour on Lord Howe, and at midnight in Havana.
ZONES = [
    ("UTC", date(2025, 6, 1)),
    ("Asia/Kathmandu", date(2025, 6, 1)),
    ("America/St_Johns", date(2025, 11, 2)),
    ("Australia/Lord_Howe", date(2025, 10, 5)),
    ("America/Havana", date(2025, 3, 9)),
]


def percentile(lengths, share):
    seconds = sorted(length // timedelta(seconds=1) for length in lengths)
    if not seconds:
        return None
    rank = share * (len(seconds) - 1)
    below, above = seconds[floor(rank)], seconds[ceil(rank)]
    return timedelta(seconds=below + rank % 1 * (above - below))


def is_decided(row):
    return bool(row.decided_by_id and row.approvals_needed and row.state not in WAITING)


def fate(row):
    ended = {"rejected": "rejected", "superseded": "amended"}
    return ended.get(row.state, "approved" if is_decided(row) else None)


def column_of(moment, period):
    local = timezone.localtime(moment)
    if period.days == 1:
        return f"{local.hour:02}:00"
    monday = max(local.date() - timedelta(days=local.weekday()), period.first)
    return format_date(monday, "j M Y") if period.days > 92 else format_date(local, "j M")


def assert_volume(shown, rows, amendments, period):
    counts, sums = Counter(), Counter()
    for row in (row for row in rows if not row.amends_id):
        last = row
        while last.id in amendments:
            last = amendments[last.id]
        [outcome] = [n for n, outcome in enumerate(OUTCOMES) if last.state in outcome.states]
        counts[column_of(row.created_at, period), outcome] += 1
        reversible = not row.incoming and not row.irreversible
        sums[row.currency, row.incoming, reversible, outcome] += last.amount or 0
    assert counts == Counter(
        {(slot.label, n): count for slot in shown.slots for n, count in enumerate(slot.counts)}
    )
    assert sums == Counter(
        {(*row[:3], n): it.amount for row in shown.currencies for n, it in enumerate(row.sums)}
    )


def assert_waits(shown, rows):
    timed = [row for row in rows if is_decided(row) and not row.staged_by_id]
    timed = [it for it in timed if (it.state, it.error) != ("cancelled", {"code": "stopped"})]
    waits = [row.decided_at - row.created_at for row in timed]
    assert (shown.median, shown.ninth_decile) == (percentile(waits, 0.5), percentile(waits, 0.9))
    bands = (next((name for name, end in BANDS.items() if it < end), LONGEST_BAND) for it in waits)
    assert Counter(shown.bands) == Counter(bands)


def assert_agents_and_checks(shown, rows):
    agents, reasons, checks = Counter(), defaultdict(Counter), Counter()
    for row in rows:
        if not row.staged_by_id:
            agents.update((row.agent_id, it) for it in ("staged", fate(row)) if it)
            if row.state == "rejected":
                reasons[row.agent_id][REJECT_REASONS[row.reason_code or "other"]] += 1
        unchecked = "approved_unchecked" if fate(row) == "approved" else None
        figures = {"failed": ["failed", fate(row)], "not_checkable": ["not_checkable", unchecked]}
        for check in row.checks:
            found = ["ran", *figures.get(check["result"], [])]
            checks.update((check["name"], it) for it in found if it)
    assert agents == counted(shown["agents"], ["staged", "approved", "amended", "rejected"])
    assert reasons == {it.name: it.reasons for it in shown["agents"] if it.reasons}
    assert checks == counted(shown.get("checks", []), ["ran", *shown.get("listings", [])])
    if checks:
        results = [[it["result"] for it in row.checks] for row in rows if row.state == "rejected"]
        assert shown["rejection_count"] == len(results)
        assert shown["uncaught_count"] == sum("failed" not in it for it in results)


def counted(records, figures):
    return Counter({(it.name, name): getattr(it, name) for it in records for name in figures})


def assert_reviewers(shown, events, is_shown):
    names = dict(zip(DECISIONS, ["approved", "rejected", "amended", "asked"], strict=True))
    counts, gaps, last = Counter(), defaultdict(list), {}
    for event in events:
        before, last[event.actor] = last.get(event.actor), event
        gap = event.at - before.at if before else BREAK
        approved, bulk = names[event.type] == "approved", event.detail["bulk"]
        alone = approved and not bulk and not (gap < BREAK and names[before.type] == "amended")
        figures = {
            **{name: type == event.type for type, name in names.items()},
            "in_bulk": approved and bulk,
            "past_a_warning": approved and event.detail["warnings"],
            "one_by_one": alone,
            "quick": alone and gap < QUICK,
        }
        if is_shown(event):
            counts.update((event.actor, name) for name, applies in figures.items() if applies)
            gaps[event.actor] += [gap] * (alone and gap < BREAK)
    assert counts == counted(shown, figures)
    assert {it.name: it.pace for it in shown} == {n: percentile(it, 0.5) for n, it in gaps.items()}


def assert_page_equals_rows(period, hidden, actions, events):
    def is_shown(moment, action):
        day = timezone.localdate(moment)
        return period.first <= day <= period.last and action.queue not in hidden

    scope = Scope(SimpleNamespace(rules=[]), period, [], hidden, Action.objects.none())
    shown = page._figures(scope)
    rows = [row for row in actions.values() if is_shown(row.created_at, row)]
    amendments = {it.amends_id: it for it in actions.values()}

    def last(action):
        return last(amendments[action.id]) if action.id in amendments else action

    by_last_queue = [row for row in actions.values() if is_shown(row.created_at, last(row))]
    assert_volume(shown["volume"], by_last_queue, amendments, period)
    assert_waits(shown["waits"], rows)
    assert_agents_and_checks(shown, rows)
    assert_reviewers(shown["reviewers"], events, lambda it: is_shown(it.at, actions[it.action_id]))


@pytest.mark.parametrize(("seed", "zone", "day"), [(n, *it) for n, it in enumerate(ZONES)])
def test_insights_equals_the_rows_in_any_zone_and_period(world, monkeypatch, seed, zone, day):
    monkeypatch.setattr(tallies, "QUARTERS_AT_ONCE", 40)
    with timezone.override(zone):
        ends = Period(day, day).start, Period(day, day).end, datetime(2025, 6, 9, tzinfo=UTC)
        past = RandomPast(world, seed, [end.astimezone(UTC) for end in ends])
        catch_up = [tallies.update_tallies, None, tallies.update_tallies, None]
        catch_up.insert(seed, tallies.count_tallies_again)
        for step in catch_up:
            past.go_on(new=30, changed=30)
            if step:
                step()
            actions = Action.objects.in_bulk()
            events = list(Event.objects.filter(type__in=DECISIONS).order_by("at", "id"))
            for reach in (0, 20, 180):
                before, after = (timedelta(past.chance.randint(0, reach)) for _ in range(2))
                hidden = past.chance.choice([[], ["Fraud"]])
                assert_page_equals_rows(Period(day - before, day + after), hidden, actions, events)
            assert tallies.tallies_agree()
    tallies.update_tallies()
    assert not StaleQuarter.objects.exists()
    assert not Tally.objects.filter(count__lte=0).exists()
