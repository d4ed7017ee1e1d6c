"""Each exception is made the way a fault would make it: by taking a safeguard out."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals.access.agents import revoke_agent, update_agent
from approvals.access.people import update_person
from approvals.audit.record import record
from approvals.compliance.past_authority import AccessHistory
from approvals.compliance.report import controls_report
from approvals.lifecycle.sending import recovery
from approvals.policy.authority import Panel
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import WORKER
from tests.approvals.audit.logs import as_superuser

ALL_TIME = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
TWO_APPROVALS = '[[rules]]\nname = "Large"\nover = { USD = "50.00" }\napprovals = 2\n'
LIMITS = '[approver_limits.analyst]\nper_action = { USD = "80.00" }\nper_day = { USD = "100.00" }\n'


@pytest.fixture
def no_authority_checks(monkeypatch):
    monkeypatch.setattr(Panel, "why_not_as", lambda *_: None)
    monkeypatch.setattr(Panel, "unfit", lambda *_: None)
    monkeypatch.setattr(Panel, "past_limits", lambda *_: None)


def exceptions(since=ALL_TIME[0]):
    found = controls_report(since, ALL_TIME[1]).exceptions
    return [(finding.action_id, finding.control) for finding in found]


def approval(action, by, **detail):
    detail = {"digest": action.digest, **detail}
    record("action.approval_given", actor=by.actor, action=action, detail=detail)


def sending(action, **arguments):
    detail = {"arguments": action.public_arguments | arguments}
    record("action.sent", actor=WORKER, action=action, detail=detail)


def test_a_sound_period_has_no_exception(world):
    world.configure(TWO_APPROVALS + LIMITS)
    world.paid_refund(amount=2500)
    large = world.approve(world.refund(amount=7500))
    world.run(world.approve(large, by=world.senior))
    world.run(world.approve(world.refund(amount=1), by=world.senior))
    world.reject(world.refund())
    world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="seen"))
    # What changes afterwards does not reach back.
    update_person("analyst", roles=["compliance"], by=None)
    update_agent("support-bot", grants=["refund_payment"], owner=world.senior, by=None)
    report = controls_report(*ALL_TIME)
    assert (report.effects, report.exceptions) == (3, [])
    assert str(report.sums["USD"]) == "$100.01"
    assert report.approvals_by_person == {"analyst": 2, "senior": 2}
    assert controls_report(timezone.now(), ALL_TIME[1]).effects == 0


def test_too_few_repeated_late_or_voided_approvals_are_exceptions(world):
    world.configure(TWO_APPROVALS)
    none, twice, late, voided = actions = [world.refund(amount=7500) for _ in range(4)]
    for action in (twice, twice, late, voided):
        approval(action, world.analyst)
    approval(voided, world.senior)
    record("action.approval_voided", actor=WORKER, action=voided, detail={"person": "senior"})
    for action in actions:
        sending(action)
    approval(late, world.senior)
    assert exceptions() == [(action.id, "approved") for action in (none, twice, late, voided)]


def test_another_payload_or_a_second_effect_is_an_exception(world):
    stale, altered, doubled = world.refund(), world.refund(), world.paid_refund()
    approval(stale, world.analyst, digest="other")
    sending(stale)
    approval(altered, world.analyst)
    sending(altered, amount=9999)
    record("action.succeeded", actor=WORKER, action=doubled, detail={"reference": "re_second"})
    assert exceptions() == [
        *((doubled.id, "once"), (stale.id, "same_payload"), (altered.id, "same_payload"))
    ]


def test_an_approver_without_the_role_is_an_exception(world):
    world.configure('[[rules]]\nname = "Large"\nover = { USD = "50.00" }\nrole = "senior"')
    actions = world.refund(amount=7500), world.refund()
    for action, by in zip(actions, (world.analyst, world.admin), strict=True):
        approval(action, by)
        sending(action)
    assert exceptions() == [(action.id, "role") for action in actions]


@pytest.mark.parametrize("tie", ["owner", "by"])
def test_the_agents_owner_or_key_issuer_is_an_exception(world, no_authority_checks, tie):
    *_, caller = world.add_agent("own-bot", **{tie: world.analyst})
    action = world.paid_refund(caller=caller)
    assert exceptions() == [(action.id, "independent")]


def test_going_over_a_limit_is_an_exception(world, no_authority_checks):
    world.configure(LIMITS)
    over = world.paid_refund(amount=8001)
    world.paid_refund(amount=1999)
    since = timezone.now()
    one_cent_too_many = world.paid_refund(amount=1)
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        world.paid_refund(amount=8000)
    assert exceptions() == [(over.id, "action_limit"), (one_cent_too_many.id, "daily_limit")]
    assert exceptions(since) == [(one_cent_too_many.id, "daily_limit")]


@pytest.mark.parametrize("type", ["action.sent", "action.staged"])
def test_a_gap_in_the_log_is_an_exception(world, type):
    action = world.paid_refund()
    as_superuser("DELETE FROM approvals_event WHERE type = %s", type)
    assert exceptions() == [(action.id, "recorded")]


def test_a_retried_call_counts_once(world):
    action = world.approve(world.refund())
    world.office.fault("execute", "429")
    assert world.run(action).state == "approved"
    assert controls_report(*ALL_TIME).outcomes == {"not_sent": 1}
    world.run_when_due(action)
    report = controls_report(*ALL_TIME)
    assert (report.outcomes, report.exceptions) == ({"succeeded": 1}, [])


def test_past_access_is_as_it_stood_then(world):
    world.configure(LIMITS)
    then = timezone.now()
    update_person("analyst", limits={"per_action": {"EUR": 5}}, by=None)
    update_person("senior", active=False, by=None)
    update_agent("support-bot", grants=["tag_transaction"], owner=world.analyst2, by=None)
    revoke_agent("support-bot", by=None)
    past, present = AccessHistory(then), AccessHistory()
    assert [one.name for one in past.people() if one.decides] == ["analyst", "analyst2", "senior"]
    assert [one.name for one in present.people() if one.decides] == ["analyst", "analyst2"]
    assert (past.person("analyst").per_action, past.person("senior").per_day) == (
        {"USD": 8000},
        None,
    )
    analyst = present.person("analyst")
    assert (analyst.per_action, analyst.per_day) == ({"EUR": 5}, {"USD": 10000})
    [was], [now] = past.agents(), present.agents()
    assert ("refund_payment" in was.grants, was.revoked, was.barred) == (True, False, [])
    assert (now.grants, now.revoked, now.barred) == (["tag_transaction"], True, ["analyst2"])
    assert AccessHistory(ALL_TIME[0]).people() == []


def test_a_second_refund_that_reconciliation_found_is_an_exception(world):
    action = world.paid_refund()
    world.office.refund_in_dashboard(action.target, action.amount, action_id=action.id)
    reconcile(by=WORKER)

    report = controls_report(*ALL_TIME)
    assert ([finding.control for finding in report.exceptions], report.other_findings) == (
        ["once"],
        0,
    )


def test_a_rejected_action_that_the_provider_paid_is_an_exception(world):
    action = world.reject(world.refund())
    world.office.refund_in_dashboard(action.target, action.amount, action_id=action.id)
    paid_by = timezone.now() + timedelta(minutes=1)
    with time_machine.travel(paid_by + timedelta(minutes=1)):
        reconcile(by=WORKER)

    assert exceptions() == [(action.id, "provider")]
    assert len(controls_report(ALL_TIME[0], paid_by).exceptions) == 1
    assert exceptions(since=paid_by + timedelta(days=1)) == []


@pytest.mark.parametrize("change", [{"amount": 9000}, {"payment": "txn_other"}])
def test_another_amount_or_payment_at_the_provider_is_an_exception(world, change):
    action = world.paid_refund()
    world.office.add_payment("txn_other", 10000, "USD")
    world.office.ledger.change("refunds", action.reference, **change)
    reconcile(by=WORKER)

    assert exceptions() == [(action.id, "provider")]
    assert controls_report(*ALL_TIME).other_findings == 0


def test_other_open_findings_are_counted(world):
    world.office.refund_in_dashboard(world.payment(), 100)
    reconcile(by=WORKER)

    report = controls_report(*ALL_TIME)
    assert (report.exceptions, report.other_findings) == ([], 1)


@pytest.mark.parametrize("typed", ["", "Bank statement, line 14"])
def test_settling_keeps_the_providers_reference_and_is_no_second_effect(world, typed):
    world.office.fault("execute", "pending")
    action = world.paid_refund()
    world.office.always_reply("lookup", {"status": "absent"})

    recovery.settle(action.id, by=world.senior, happened=True, note="Seen.", reference=typed)

    assert controls_report(*ALL_TIME).exceptions == []
    assert world.fresh(action).reference == world.office.refunds[0]["reference"]
