"""The hourly run lists what is new, and leaves nothing for good."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.lifecycle.sending.recovery import settle
from approvals.models import Action, ConfigVersion
from approvals.models.reconciliation import UNEXPLAINED, Finding, Reconciliation
from approvals.reconciliation.runs import reconcile, reconcile_hourly
from approvals.values.actors import SHELL
from tests.approvals.audit.logs import as_superuser
from tests.approvals.rollups.reads import most_read
from tests.console.oversight import past


def hourly():
    return {run.connector: run for run in reconcile_hourly()}["office"]


def unexplained():
    return list(Finding.objects.filter(UNEXPLAINED).order_by("id").values_list("kind", "subject"))


def dated(world, reference, **ago):
    then = timezone.now() - timedelta(**ago)
    world.office.ledger.change("refunds", reference, created_at=then.isoformat())
    return reference


def runs_were(hours_ago):
    for model, columns in ((Reconciliation, ("since", "until")), (ConfigVersion, ("applied_at",))):
        moved = ", ".join(f"{column} = {column} - %s" for column in columns)
        gap = [timedelta(hours=hours_ago)] * len(columns)
        as_superuser(f"UPDATE {model._meta.db_table} SET {moved}", *gap)


def three_days_pass(world):
    world.pass_time(days=3)
    as_superuser("UPDATE approvals_attempt SET sent_at = sent_at - interval '3 days'")


@pytest.fixture
def old(world):
    action = world.paid_refund()
    three_days_pass(world)
    dated(world, action.reference, days=3)
    assert not hourly().hourly
    return action


def test_it_lists_what_is_new_and_an_old_failure_waits_for_the_daily_run(world, old):
    world.office.set_refund_status(old.reference, "failed")
    new = world.paid_refund()
    world.office.set_refund_status(new.reference, "failed")
    by_hand = world.office.refund_in_dashboard(world.payment(), 500)

    run = hourly()
    assert (run.hourly, run.listed, unexplained()) == (True, 2, [("unapproved", by_hand)])
    assert (world.fresh(old).state, world.fresh(new).state) == ("succeeded", "failed")

    runs_were(24)
    assert not hourly().hourly
    assert world.fresh(old).state == "failed"


def test_hours_that_were_missed_or_got_no_answer_are_made_up(world, old):
    runs_were(9)
    by_hand = dated(world, world.office.refund_in_dashboard(world.payment(), 500), hours=8)
    world.office.fault("list", "500")
    assert hourly().result == "failed"
    assert hourly().hourly
    assert unexplained() == [("unapproved", by_hand)]


def test_an_old_finding_stands_while_it_is_true_and_then_closes(world, old):
    by_hand = dated(world, world.office.refund_in_dashboard(world.payment(), 500), days=9)
    reconcile(by=SHELL)
    assert hourly().unexplained == 1
    world.office.set_refund_status(by_hand, "failed")
    run = hourly()
    assert (run.hourly, run.unexplained) == (True, 0)


def test_a_second_payment_of_an_old_action_is_found_and_stays_found(world, old):
    world.office.refund_in_dashboard(old.target, old.amount, action_id=old.id)
    hourly()
    hourly()
    assert [(each.kind, each.resolved_at) for each in Finding.objects.all()] == [("repeated", None)]


def test_an_old_action_that_was_wrongly_settled_as_paid_is_missing(world):
    world.office.fault("execute", "500")
    action = world.paid_refund()
    three_days_pass(world)
    hourly()
    settle(action.id, by=world.senior, happened=True, note="The bank said so.")
    hourly()
    assert unexplained() == [("missing", action.id)]


def test_a_failed_or_short_run_or_a_new_configuration_is_followed_by_a_full_one(world, old):
    world.office.fault("list", "500")
    reconcile(by=SHELL)
    assert not hourly().hourly
    reconcile(by=SHELL, since=timezone.now() - timedelta(days=1))
    assert not hourly().hourly
    world.configure(timeout="9s")
    assert not hourly().hourly
    assert hourly().hourly


def test_the_page_shows_the_last_run_of_each_kind(world, old, client):
    world.office.fault("list", "500")
    hourly()
    client.force_login(world.compliance)
    page = client.get("/reconciliation/").text
    assert (page.count(">Compared<"), page.count(">No answer<")) == (3, 1)


def test_the_actions_of_earlier_days_are_not_read(world, old):
    then = timezone.now() - timedelta(days=2)
    Action.objects.bulk_create(
        past.action(then, first_sent_at=then, finished_at=then, reference=f"rf_past_{number}")
        for number in range(2000)
    )
    world.paid_refund()

    def run():
        result = hourly()
        assert (result.hourly, result.listed, result.unexplained) == (True, 1, 0)

    assert most_read(run) < 200
