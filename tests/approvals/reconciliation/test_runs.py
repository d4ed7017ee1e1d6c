from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.audit.wording import describe, money_in
from approvals.lifecycle.sending.recovery import look_up
from approvals.models import Event
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.reconciliation import comparison
from approvals.reconciliation.findings import explain
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from approvals.values.errors import Conflict, Forbidden, Invalid
from approvals.values.money import Money


@pytest.fixture(params=["office", "stripe"])
def at(request, world):
    return getattr(world, request.param)


def run(name="office", **period):
    return {each.connector: each for each in reconcile(by=SHELL, **period)}[name]


def unexplained():
    return list(Finding.objects.filter(UNEXPLAINED).order_by("id").values_list("kind", "subject"))


def test_only_the_refund_that_nobody_approved_is_found_and_only_once(world, at):
    payment = world.payment(at=at)
    world.paid_refund(payment)
    world.refund(world.payment(at=at))
    at.set_refund_status(at.refund_in_dashboard(payment, 7), "failed")
    by_hand = at.refund_in_dashboard(payment, 500)

    runs = reconcile(by=SHELL)
    reconcile(by=SHELL)

    assert sorted((each.result, each.listed) for each in runs) == [("compared", 0), ("compared", 3)]
    assert unexplained() == [("unapproved", by_hand)]
    finding = Finding.objects.get()
    assert (finding.target, finding.amount, finding.currency) == (payment, 500, "USD")
    assert Event.objects.filter(type="reconciliation.found").count() == 1
    assert Event.objects.filter(type="reconciliation.finished").count() == 4


def test_a_failure_after_30_days_reaches_the_action_and_the_attention_queue(world, at):
    action = world.paid_refund(world.payment(at=at))
    world.pass_time(days=30)
    then = timezone.now() - timedelta(days=30)
    if at is world.stripe:
        at.account.objects[action.reference]["created"] = int(then.timestamp())
    else:
        at.ledger.change("refunds", action.reference, created_at=then.isoformat())
    at.set_refund_status(action.reference, "failed")

    assert sum(each.updated for each in reconcile(by=SHELL)) == 1

    action = world.fresh(action)
    assert (action.state, action.attention) == ("failed", "reversed")
    assert unexplained() == []


def test_an_unknown_outcome_is_settled_by_the_list(world, at):
    at.fault("execute", "pay_then_drop")
    action = world.paid_refund(world.payment(at=at))
    assert action.state == "unknown"
    reconcile(by=SHELL)
    assert world.fresh(action).state == "succeeded"
    assert unexplained() == []


def test_a_refund_paid_twice_is_found(world, at):
    action = world.paid_refund(world.payment(at=at))
    at.refund_in_dashboard(action.target, action.amount, action_id=action.id)
    reconcile(by=SHELL)
    assert [(each.kind, each.action_id) for each in Finding.objects.all()] == [
        ("repeated", action.id)
    ]


def test_a_refund_that_names_a_rejected_or_a_lost_action_was_not_approved(world):
    rejected = world.reject(world.refund())
    world.office.refund_in_dashboard(rejected.target, 100, action_id=rejected.id)
    world.office.refund_in_dashboard(rejected.target, 100, action_id="act_lost")
    run()
    first, second = Finding.objects.order_by("id")
    assert (first.kind, first.action_id, second.kind) == ("unapproved", rejected.id, "unapproved")
    assert "rejected" in first.message
    assert "act_lost" in second.message


def test_a_missing_refund_is_found_and_resolved_when_it_is_back(world):
    action = world.paid_refund()
    world.office.ledger.change("refunds", action.reference, created_at="2001-01-01")
    run()
    assert unexplained() == [("missing", action.id)]

    world.office.ledger.change("refunds", action.reference, created_at=timezone.now().isoformat())
    run()
    assert unexplained() == []
    assert world.story(action)[-2:] == ["reconciliation.found", "reconciliation.resolved"]


def test_a_refund_paid_while_the_list_is_read_is_not_missing(world):
    action = world.approve(world.refund())
    world.office.always_reply("list", {"items": []})
    world.office.before("list", lambda: world.in_thread(world.run, action))
    run()
    assert world.fresh(action).state == "succeeded"
    assert unexplained() == []


def test_an_explanation_stands_until_the_difference_changes(world):
    action = world.paid_refund(amount=2550)
    world.office.ledger.change("refunds", action.reference, amount=2600)
    run()
    finding = Finding.objects.get()
    assert finding.message == "The provider has $26.00, and $25.50 was approved."

    explain(finding.id, by=world.compliance, note="A fee was refunded too.")
    assert run().unexplained == 0
    assert Finding.objects.get().note == "A fee was refunded too."

    world.office.ledger.change("refunds", action.reference, amount=9000)
    assert run().unexplained == 1


def test_explaining_takes_a_role_and_a_note_and_happens_once(world):
    world.office.refund_in_dashboard(world.payment(), 500)
    run()
    id = Finding.objects.get().id
    with pytest.raises(Forbidden):
        explain(id, by=world.analyst, note="Fine.")
    with pytest.raises(Invalid):
        explain(id, by=world.senior, note=" ")
    explain(id, by=world.senior, note="Fine.")
    with pytest.raises(Conflict, match="senior"):
        explain(id, by=world.admin, note="Also fine.")


def test_a_provider_that_is_down_makes_nothing_missing_and_resolves_nothing(world):
    world.paid_refund()
    by_hand = world.office.refund_in_dashboard(world.payment(), 500)
    run()
    world.office.fault("list", "500")
    office, stripe = reconcile(by=SHELL)
    assert (office.result, stripe.result) == ("failed", "compared")
    assert "500" in office.problem
    assert unexplained() == [("unapproved", by_hand)]


def test_a_finding_outside_the_period_is_left_standing(world):
    by_hand = world.office.refund_in_dashboard(world.payment(), 500)
    run()
    assert run(until=timezone.now() - timedelta(days=1)).listed == 0
    assert unexplained() == [("unapproved", by_hand)]


def test_without_a_list_it_says_so_and_polls_each_action_in_turn(world, monkeypatch):
    monkeypatch.setattr(comparison, "MAX_ACTIONS_POLLED", 2)
    actions = [world.paid_refund() for _ in range(3)]
    for action in actions:
        world.office.set_refund_status(action.reference, "failed")
    world.office.always_reply("list", {}, 404)
    first, second = run(), run()
    assert (first.result, first.updated, second.updated) == ("no_list", 2, 1)
    assert "no list step" in str(first)
    assert {world.fresh(action).state for action in actions} == {"failed"}


def test_refunds_that_match_cost_no_further_queries(world):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            run()
        return len(captured)

    world.paid_refund()
    few = queries()
    for _ in range(5):
        world.paid_refund()
    assert queries() == few


def test_a_renamed_connector_still_owns_its_refunds(world):
    world.paid_refund()
    world.rename_office()

    assert (run("shop").listed, unexplained()) == (1, [])


@pytest.mark.parametrize("change", [{"amount": 15000}, {"currency": "EUR"}, {"payment": "txn_2"}])
def test_an_explained_outside_refund_reopens_when_it_changes(world, change):
    reference = world.office.refund_in_dashboard(world.payment(), 500)
    run()
    explain(Finding.objects.get().id, by=world.compliance, note="Goodwill.")
    world.office.add_payment("txn_2", 1000, "USD")
    world.office.ledger.change("refunds", reference, **change)

    assert run().unexplained == run().unexplained == 1

    found = Event.objects.filter(type="reconciliation.found").order_by("id")
    assert [money_in(event.detail) for event in found] == [
        Money.of(500, "USD"),
        Money.of(change.get("amount", 500), change.get("currency", "USD")),
    ]
    assert "has changed" in describe(Event.objects.get(type="reconciliation.resolved"))


def test_an_outside_refund_that_is_no_longer_listed_resolves(world):
    reference = world.office.refund_in_dashboard(world.payment(), 500)
    run()
    world.office.ledger.rows("DELETE FROM refunds")

    assert run().unexplained == 0

    resolved = Event.objects.get(type="reconciliation.resolved")
    assert describe(resolved) == f"office no longer lists {reference}."
    assert money_in(resolved.detail) == Money.of(500, "USD")


def test_an_undated_refund_resolves_when_it_is_gone_but_not_when_it_grows_old(world):
    reference = world.office.refund_in_dashboard(world.payment(), 500)
    long_ago = timezone.now() - timedelta(days=30)
    world.office.ledger.change("refunds", reference, created_at=long_ago.isoformat())
    run()
    Finding.objects.update(happened_at=None)
    lately = {"since": long_ago + timedelta(days=1)}

    assert run(**lately).unexplained == 1
    world.office.ledger.rows("DELETE FROM refunds")
    assert run(**lately).unexplained == 0


def test_a_missing_refund_resolves_once_its_action_has_failed(world):
    action = world.paid_refund()
    world.office.ledger.change("refunds", action.reference, created_at="2001-01-01")
    assert run().unexplained == 1
    world.office.set_refund_status(action.reference, "failed")
    look_up(action.id, by=SHELL)
    assert run().unexplained == 0
