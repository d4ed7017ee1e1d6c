import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.compliance.erasure import request_erasure
from approvals.compliance.report import controls_report, report_period
from approvals.controls import configuration
from approvals.controls.backtest import backtest
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.models import Action
from approvals.values.actors import SHELL
from console.management.backtest_output import backtest_lines
from tests.console.oversight import past
from tests.console.review.reading import text_of

LARGE = """
[[rules]]
name = "Small & <plain>"
tools = ["refund_payment"]
when = "arguments.amount > 5000"
warn = "It is large."
"""
UNREADABLE = """
[[rules]]
name = "Known tier"
tools = ["refund_payment"]
when = "arguments.amount == 7000 && facts.tier == 'none'"
warn = "No tier."
"""


@pytest.fixture
def decided(world):
    world.configure(LARGE + UNREADABLE)
    return {
        "overruled": world.run(world.approve(world.refund(amount=7000), reason="A recall.")),
        "clean": world.paid_refund(amount=100),
        "caught": world.reject(world.refund(amount=6000)),
        "missed": world.reject(world.refund(amount=200), reason="It was <b>worn</b>."),
        "waiting": world.refund(amount=8000),
    }


def ids_on(page):
    return set(re.findall(r'href="/actions/([^/]+)/"', page.text))


def check(when, name="New", facts=""):
    rule = f'name = "{name}"\ntools = ["refund_payment"]\nwhen = "{when}"\nwarn = "No."'
    return f"{facts}\n[[rules]]\n{rule}\n"


def tried(world, extra, **options):
    return backtest(configuration.check(world.config_text(extra), "new.toml"), **options)


def test_insights_counts_each_check_and_every_number_leads_to_its_actions(world, client, decided):
    client.force_login(world.analyst)
    page = client.get("/insights/")

    large, tier = page.context["checks"]
    assert (large.ran, large.failed, large.approved, large.rejected) == (5, 3, 1, 1)
    assert (large.failure_rate, large.approval_rate) == (0.6, 0.5)
    assert (tier.failed, tier.not_checkable, tier.approved_unchecked) == (0, 1, 1)
    links = re.findall(r'href="(/insights/check/[^"]+)">(\d+)<', page.text)
    assert len(links) == 5
    for url, count in links:
        assert len(ids_on(client.get(html.unescape(url)))) == int(count)
    anyway = client.get("/insights/check/", {"check": large.name, "show": "approved"})
    assert ids_on(anyway) == {decided["overruled"].id}
    assert "A recall." in text_of(anyway)
    for listing in (page, client.get("/insights/uncaught/")):
        assert ids_on(listing) == {decided["missed"].id}
        assert "It was &lt;b&gt;worn" in listing.text
    for damaged in ({"show": "all"}, {"check": "\0"}, {"days": "x"}):
        assert client.get("/insights/check/", damaged).status_code == 400

    report = controls_report(*report_period(None, None))
    assert (report.over_failed_check, report.over_uncheckable, report.exceptions) == (1, 1, [])
    assert report.overruled() == [(large.name, 1)]


def test_checks_cost_the_same_queries_however_many_and_outlive_their_rule(
    world, client, queries_for
):
    def add(count):
        Action.objects.bulk_create(
            past.action(
                timezone.now() - timedelta(hours=1),
                "rejected" if n % 2 else "succeeded",
                decided_by=world.senior,
                checks=[{"name": f"Old {n % 6}", "result": "passed" if n % 2 else "failed"}],
            )
            for n in range(count)
        )

    client.force_login(world.compliance)
    add(2)
    few = queries_for("/insights/")
    add(60)
    assert len(queries_for("/insights/")) == len(few)
    records = client.get("/insights/").context["checks"]
    assert [(it.name, it.is_overruled, it.in_force) for it in records[:1]] == [
        ("Old 0", True, False)
    ]


def test_a_backtest_names_the_decisions_that_a_new_check_would_have_flagged(world, decided):
    result = tried(world, LARGE + check("arguments.amount <= 200"), max_examples=None)

    old, new = result.checks
    assert (old.is_new, new.is_new) == (False, True)
    assert new.approved.flagged.examples == [decided["clean"].id]
    assert new.rejected.flagged.examples == [decided["missed"].id]
    assert (new.approved.count, new.rejected.count, result.uncaught.count) == (2, 2, 0)
    assert "  Would have flagged, of 2 rejections: 1 ($2.00)" in backtest_lines(result)
    assert tried(world, LARGE).uncaught.examples == [decided["missed"].id]


def test_a_backtest_uses_the_facts_that_the_reviewer_had(world):
    def describe(text):
        world.office.ledger.change("payments", payment, description=text)

    payment = world.payment()
    describe("staged")
    action = world.refund(payment)
    describe("reviewed")
    action = world.approve(refresh_facts(action.id), reason="Read again.")
    describe("sent")
    world.run(action)

    checks = (check(f"facts.description == '{it}'", it) for it in ("staged", "reviewed", "sent"))
    result = tried(world, "".join(checks))
    assert [it.approved.flagged.count for it in result.checks] == [0, 1, 0]


def test_what_was_erased_or_never_read_is_not_counted_as_passed(world):
    world.paid_refund(world.payment(customer="cus_gone"))
    world.paid_refund(world.payment(9000))
    request_erasure("cus_gone", by=SHELL)
    facts = """
[tools.refund_payment.facts]
payment = { read = "lookup_transaction", with = { transaction_id = "arguments.transaction_id" } }
half = { value = "facts.amount_paid / 2" }
"""
    result = tried(
        world,
        check("has(facts.payment)", "Unread", facts) + check("facts.half == 4500", "Worked out"),
    )

    unread, worked_out = (it.approved for it in result.checks)
    assert (unread.passed.count, unread.flagged.count) == (0, 0)
    assert unread.not_judged.causes == {
        "its details were erased": 1,
        "the fact payment was never read": 1,
    }
    assert (worked_out.flagged.count, worked_out.not_judged.count) == (1, 1)
