from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from approvals.access.people import update_person
from approvals.lifecycle.deciding import amending, decisions
from approvals.models import Action, Event
from approvals.rollups.tallies import update_tallies
from console.templatetags.figures import percent, span
from console.views.insights import charts
from console.views.insights.volume import Slot
from tests.approvals.rollups.reads import rows_read
from tests.console.oversight import past
from tests.console.review.reading import text_of


@pytest.fixture
def insights(world, client):
    client.force_login(world.compliance)
    return lambda **query: client.get("/insights/", query)


def totals(page):
    return {slot.label: slot.total for slot in page.context["volume"].slots if slot.total}


def test_the_figures_match_what_really_happened(world, insights):
    world.paid_refund(amount=1000)
    world.paid_refund(amount=500, currency="JPY")
    world.reject(world.refund(amount=200), code="duplicate")
    world.reject(world.refund(amount=300), by=world.senior)
    asked, lowered = world.refund(amount=4000), world.refund(amount=9000)
    decisions.ask(asked.id, by=world.senior, digest=asked.digest, question="Why?")
    world.approve(amending.amend(lowered.id, by=world.analyst, digest=lowered.digest, amount=6000))
    world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="checked"))

    page = insights().context
    assert page["volume"].overall.counts == [3, 1, 1, 2, 0, 0]
    assert {row.currency: [str(it) for it in row.sums[:4]] for row, _ in page["currencies"]} == {
        "USD": ["$10.00", "$60.00", "$40.00", "$5.00"],
        "JPY": ["¥500", "¥0", "¥0", "¥0"],
    }
    [agent] = page["agents"]
    assert (agent.staged, agent.approved, agent.amended, agent.rejection_rate) == (7, 2, 1, 0.4)
    assert agent.reasons == {"It is a duplicate": 1, "Another reason": 1}
    assert sum(page["waits"].bands.values()) == 5
    assert [
        (it.name, it.approved, it.rejected, it.amended, it.asked, it.one_by_one)
        for it in page["reviewers"]
    ] == [("analyst", 3, 1, 1, 0, 2), ("senior", 0, 1, 0, 1, 0)]


def test_the_headline_the_chart_and_the_agents_rows_count_the_same_actions(world, insights):
    def lower(action, amount):
        return amending.amend(action.id, by=world.analyst, digest=action.digest, amount=amount)

    original = world.refund(amount=9000)
    world.pass_time(days=2)
    lower(lower(original, 6000), 4000)
    world.refund(amount=100)
    undo = past.action(timezone.now(), amount=None, undo_of=original, staged_by=world.senior)
    Action.objects.bulk_create([undo])

    that_day = f"{world.fresh(original).created_at:%Y-%m-%d}"
    for query, headline, staged, charted, money in (
        ({}, "2 by 1 agent, plus 1 undo by people", 2, 3, "$41.00"),
        ({"days": 1}, "1 by 1 agent, plus 1 undo by people", 1, 2, "$1.00"),
        ({"first": that_day, "last": that_day}, "1 by 1 agent Decided", 1, 1, "$40.00"),
    ):
        page = insights(**query)
        assert f"Actions staged {headline}" in text_of(page)
        assert [agent.staged for agent in page.context["agents"]] == [staged]
        assert page.context["volume"].overall.total == charted
        assert [str(row.total) for row, _ in page.context["currencies"]] == [money]


def test_the_amount_of_a_reversible_write_is_not_added_to_refunds(world, insights):
    world.paid_refund(amount=1000)
    Action.objects.bulk_create([past.action(timezone.now(), amount=900000, effect="reversible")])
    page = insights()
    rows = [(row.reversible, str(row.total)) for row, _ in page.context["currencies"]]
    assert rows == [(False, "$10.00"), (True, "$9,000.00")]
    assert b"Reversible changes" in page.content


def test_one_of_two_approvals_is_not_yet_a_decision(world, insights):
    world.configure('[[rules]]\nname = "Two"\napprovals = 2')
    world.approve(world.refund())
    page = insights().context
    assert (page["decided"], page["waits"].median) == (0, None)
    assert page["reviewers"][0].approved == 1


def test_a_stop_is_neither_an_approval_nor_the_end_of_a_wait(world, insights):
    stop = {"error": {"code": "stopped"}, "decided_by": world.senior, "decided_at": timezone.now()}
    reviewed, unreviewed = (
        past.action(timezone.now(), "cancelled", effect="reversible", **stop) for _ in range(2)
    )
    unreviewed.approvals_needed = 0
    Action.objects.bulk_create([reviewed, unreviewed])
    page = insights().context
    assert (page["agents"][0].approved, page["waits"].median) == (1, None)


def test_days_begin_and_end_in_the_viewers_zone(world, client, insights):
    Action.objects.bulk_create([past.action(datetime(2025, 2, 1, 4, 30, tzinfo=UTC))])
    assert totals(insights(first="Jan 2025", last="Jan 2025")) == {}
    client.cookies["zone"] = "America/New_York"
    assert totals(insights(first="Jan 2025", last="Jan 2025")) == {"31 Jan": 1}
    assert totals(insights(first="2025-01-31", last="31 Jan 2025")) == {"23:00": 1}
    assert totals(insights(first="2025-01-01", last="2025-12-31")) == {"27 Jan 2025": 1}


def test_the_day_on_which_clocks_go_back_keeps_all_its_hours(world, client, insights):
    start = datetime(2025, 11, 2, 3, 30, tzinfo=UTC)
    Action.objects.bulk_create([past.action(start + timedelta(hours=n)) for n in range(27)])
    client.cookies["zone"] = "America/New_York"
    hours = totals(insights(first="2025-11-02", last="2025-11-02"))
    assert (sum(hours.values()), hours["01:00"]) == (25, 2)


def test_waits_give_a_median_and_fall_into_bands(world, insights):
    at = timezone.now() - timedelta(days=5)
    Action.objects.bulk_create(
        past.action(at, decided_by=world.senior, decided_at=at + timedelta(seconds=seconds))
        for seconds in (10, 60, 120, 4000, 90_000)
    )
    waits = insights().context["waits"]
    assert waits.median == timedelta(minutes=2)
    assert list(waits.bands.values()) == [1, 2, 0, 0, 1, 0, 1]


def test_only_approving_everything_unread_is_marked(world, insights):
    start = timezone.now() - timedelta(days=2)

    def sitting(who, gap, type=lambda n: "approval_given", **detail):
        Event.objects.bulk_create(
            past.decision(start + timedelta(seconds=gap * n), who, type(n), **detail)
            for n in range(30)
        )

    sitting("stamper", 3, warnings=["open_dispute"])
    sitting("careful", 50, warnings=[])
    sitting("sharp", 3, lambda n: "approval_given" if n % 5 else "rejected")
    sitting("bulk", 0, bulk=True)
    sitting("batch", 0, batch="bat_1")
    sitting("now-and-then", 3600)

    page = insights()
    found = {it.name: it for it in page.context["reviewers"]}
    assert [name for name, it in found.items() if it.may_rubber_stamp] == ["stamper"]
    assert {name: span(it.pace) for name, it in found.items()} == {
        "stamper": "3 s",
        "careful": "50 s",
        "sharp": "3 s",
        "bulk": "",
        "batch": "",
        "now-and-then": "",
    }
    assert (found["stamper"].past_a_warning, found["careful"].past_a_warning) == (30, 0)
    assert (found["sharp"].approval_rate, found["bulk"].in_bulk) == (0.8, 30)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"days": "many"}, "from 1 to 366 days"),
        ({"days": "9" * 30}, "from 1 to 366 days"),
        ({"first": "01/02/2025"}, "could be"),
        ({"last": "0001-01-01"}, "not a date"),
        ({"first": "2025-03-02", "last": "2025-03-01"}, "must not be after"),
        ({"first": "8999-01-01"}, "must not be after"),
        ({"first": "2020-01-01"}, "at most 366 days"),
    ],
)
def test_a_period_that_cannot_be_read_says_why(insights, query, message):
    page = insights(**query)
    assert page.status_code == 400
    assert message in page.text


def test_queries_do_not_grow_with_rows(world, insights, queries_for):
    world.reject(world.refund())
    for _ in range(2):
        world.approve(world.refund())
    few = queries_for("/insights/")
    past.busy_month(world, 200)
    assert len(queries_for("/insights/")) == len(few)


def test_only_the_rows_that_changed_lately_are_read(world, insights):
    moments = [timezone.now() - timedelta(hours=n) for n in range(2, 1502)]
    Action.objects.bulk_create(past.action(at) for at in moments)
    Event.objects.bulk_create(past.decision(at, "a") for at in moments)
    update_tallies()
    world.reject(world.refund())
    assert rows_read(insights) < 50
    assert insights(days=90).context["volume"].overall.total == 1501


def test_a_confined_queue_counts_only_for_those_who_may_see_it(world, client):
    world.configure(
        '[[rules]]\nname = "Suspect"\nover = { USD = "70" }\nqueue = "Fraud desk"\n'
        '[queues."Fraud desk"]\nteams = ["risk"]\n'
    )
    insider = update_person("senior", teams=["risk"], by=None)
    world.reject(world.refund(amount=100))
    hidden = world.reject(world.refund(amount=9000), by=insider)
    for catch_up in (lambda: None, update_tallies):
        catch_up()
        for viewer, money, names in (
            (world.analyst, "$1.00", ["analyst"]),
            (insider, "$91.00", ["analyst", "senior"]),
        ):
            client.force_login(viewer)
            page = client.get("/insights/").context
            assert [str(row.total) for row, _ in page["currencies"]] == [money]
            assert [it.name for it in page["reviewers"]] == names
            assert (hidden.id in client.get("/insights/uncaught/").text) == (viewer == insider)


@pytest.mark.parametrize("tallest", [1, 7, 40, 41, 123_456])
def test_columns_are_drawn_to_the_scale_of_their_axis(tallest):
    chart = charts.column_chart([Slot("Mon", [tallest, 0, 0, 0, 0, 0]), Slot("Tue", [0] * 6)])
    top = chart.grid[-1]
    [piece] = chart.columns[0].pieces
    assert top.at == charts.TOP <= piece.start
    assert piece.start + piece.length == pytest.approx(charts.BASELINE, abs=0.02)
    share = tallest / int(top.text.replace(",", ""))
    assert piece.length == pytest.approx(share * (charts.BASELINE - charts.TOP), abs=0.02)


def test_rounding_never_makes_a_rate_look_like_none_or_all():
    assert [percent(it) for it in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    lengths = [span(timedelta(seconds=it)) for it in (0, 59, 3600, 6900, 90_061)]
    assert lengths == ["0 s", "59 s", "1 h", "1 h 55 min", "1 d 1 h"]
