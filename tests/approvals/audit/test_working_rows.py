"""A superuser edits the tables that the register reads, and leaves the log alone."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from approvals.audit import working_rows
from approvals.audit.live import check_log, verify_log
from approvals.audit.sealing import seal
from approvals.compliance.erasure import request_erasure
from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.decisions import ask, stop
from approvals.lifecycle.deciding.undoing import undo
from approvals.lifecycle.sending.recovery import settle
from approvals.models import Action, Event
from approvals.values.actors import SHELL
from tests.approvals.audit.logs import as_superuser

SENIOR = "(SELECT id FROM approvals_user WHERE username = 'senior')"
ACTION = "UPDATE approvals_action SET {}".format
PERSONAL = "UPDATE approvals_actionpersonal SET {}".format
APPROVAL = "UPDATE approvals_approval SET {}".format

TAMPERING = {
    ACTION("amount = 100"): "amount (the log has $25.50)",
    ACTION("currency = 'EUR'"): "amount (the log has $25.50)",
    ACTION("exponent = 3"): "amount (the log has $25.50)",
    ACTION("public_arguments = public_arguments || '{\"amount\": 100}'"): "arguments",
    ACTION("state = 'rejected'"): "state (the log has succeeded)",
    ACTION("title = 'Refund $1.00'"): "title",
    ACTION("target = 'txn_other'"): "target",
    ACTION("customer_id = NULL"): "customer",
    ACTION("agent_id = 'other'"): "agent (the log has support-bot)",
    ACTION(f"owner_id = {SENIOR}"): "agent's owner",
    ACTION(f"staged_by_id = {SENIOR}"): "requester",
    ACTION("tool = 'tag_transaction'"): "tool (the log has refund_payment)",
    ACTION("effect = 'reversible'"): "effect",
    ACTION("connector = 'stripe'"): "connector",
    ACTION("digest = 'x'"): "digest",
    ACTION("pinned = '{\"card\": 1}'"): "pinned facts",
    ACTION("config_id = 9"): "configuration version",
    ACTION("undo_of_id = id"): "link to an earlier action",
    ACTION("approvals_needed = 2"): "approvals needed",
    ACTION("required_roles = '{senior}'"): "required roles",
    ACTION('rules = \'[{"name": "x"}]\''): "rules",
    ACTION('warnings = \'[{"code": "x"}]\''): "warnings",
    ACTION(f"decided_by_id = {SENIOR}"): "decision",
    ACTION("decided_at = decided_at + '1 hour'"): "decision",
    ACTION("reason_code = 'duplicate'"): "reason code",
    ACTION("reference = 'rf_other'"): "provider's reference",
    ACTION('error = \'{"code": "x"}\''): "error code",
    ACTION("created_at = created_at - interval '1 year'"): "time of staging",
    ACTION("first_sent_at = NULL"): "time of sending",
    ACTION("finished_at = finished_at + '1 day'"): "time of finishing",
    PERSONAL('"case" = \'{"summary": "Other words."}\''): "case",
    PERSONAL("recipient = 'a@example.com'"): "recipient",
    APPROVAL(f"person_id = {SENIOR}"): "approvals (the log has analyst)",
    APPROVAL("voided_at = now()"): "approvals (the log has analyst)",
    "DELETE FROM approvals_approval": "approvals (the log has analyst)",
    "INSERT INTO approvals_approval (action_id, person_id, digest, confirmed, given_at)"
    f" SELECT id, {SENIOR}, digest, '[]', now() FROM approvals_action": (
        "approvals (the log has analyst)"
    ),
    "DELETE FROM approvals_attempt": "calls",
    "UPDATE approvals_remark SET text = 'Never checked.'": "reasons",
    "DELETE FROM approvals_remark": "reasons",
}


def problem_after(sql):
    with transaction.atomic():
        as_superuser(sql)
        problem = verify_log().problem
        transaction.set_rollback(True)
    return problem


@pytest.fixture
def paid(world):
    action = world.run(world.approve(world.refund(), reason="Checked the photo."))
    seal()
    return action


def test_a_change_to_any_column_is_named(paid):
    assert verify_log().intact
    assert {sql: problem_after(sql) for sql in TAMPERING} == {
        sql: f"Action {paid.id} differs from the log in its {what}."
        for sql, what in TAMPERING.items()
    }


def test_a_row_that_was_removed_added_or_made_unreadable_is_named(paid):
    removed = f"Action {paid.id} is in the log, and was removed from its table."
    assert problem_after("DELETE FROM approvals_action") == removed
    assert problem_after(ACTION("id = E'act_\\nforged'")) == (
        f"{removed} Action act_\\nforged was added to its table: the log has no staging of it."
    )
    for change in ("warnings = '7'", "error = '[1]'", "created_at = 'infinity'"):
        assert problem_after(ACTION(change)).startswith(f"Action {paid.id} was changed: its rows")


def test_the_result_says_what_was_compared_and_keeps_nothing_personal(world, paid):
    assert "Actions compared with their events: 1." in check_log().message
    for _ in range(6):
        world.refund(summary="Ana Lima wrote in.")
    as_superuser(PERSONAL('"case" = \'{"summary": "Bo Lima wrote in."}\''))
    result = check_log()
    assert not result.passed
    assert result.message.count("in its case.") == working_rows.MAX_NAMED_ACTIONS
    assert result.message.endswith("In all, 7 actions differ from the log.")
    assert "Lima" not in Event.objects.get(type="audit.verification_failed").canonical


def test_changing_an_unsealed_event_to_match_is_caught_with_no_sealer_running(world):
    world.refund()
    as_superuser(
        ACTION("title = replace(title, '25.50', '1.00')")
        + "; UPDATE approvals_event SET canonical = replace(canonical, '25.50', '1.00')"
    )
    assert "changed before it was sealed" in check_log().message


def test_no_way_that_an_action_goes_is_a_false_alarm_before_or_after_an_erasure(world):
    world.configure(window=None)

    def refund(**case):
        return world.refund(world.payment(customer="cus_1"), **case)

    world.run(world.approve(refund(claims={"ratio": 1.0, "tiny": 1e-7, "sure": True})))
    world.reject(refund(), reason="Call 555-123-4567 about card 4242 4242 4242 4242.")
    stop(world.approve(refund()).id, by=world.senior, reason="Wrong card.")
    requests.cancel(world.caller, refund().id)
    world.office.fault("execute", "500")
    lost = world.run(world.approve(refund()))
    settle(lost.id, by=world.senior, happened=False, note="Not on the statement.", reference="T-1")
    lowered = refund()
    ask(lowered.id, by=world.analyst, digest=lowered.digest, question="How many jars?")
    for amount in (200, 100):
        lowered = amend(
            lowered.id, by=world.analyst2, digest=lowered.digest, amount=amount, reason="One jar."
        )
    world.reject(lowered)
    payment = world.payment(customer="cus_1")
    tagged = world.run(world.stage("tag_transaction", transaction_id=payment, tag="ana-lima"))
    world.run(undo(tagged.id, by=world.analyst))
    assert verify_log().problem == ""

    assert request_erasure("cus_1", by=SHELL).done_at
    assert verify_log().problem == ""
    assert "differ from the log" in problem_after(ACTION("amount = 1"))
    put_back = (
        'INSERT INTO approvals_actionpersonal (action_id, salt, arguments, recipient, "case")'
        f" VALUES ('{lost.id}', '', '{{}}', '', '{{\"summary\": \"Made up.\"}}')"
    )
    assert problem_after(put_back).endswith("in its case.")


def test_work_that_goes_on_during_the_check_is_no_false_alarm(world, monkeypatch):
    waiting, replay = world.refund(), working_rows.replay

    def replay_then_work(ids):
        replayed = replay(ids)
        assert world.in_thread(lambda: world.run(world.approve(waiting))).state == "succeeded"
        world.in_thread(world.refund)
        return replayed

    monkeypatch.setattr(working_rows, "replay", replay_then_work)
    assert verify_log().problem == ""
    assert Action.objects.count() == 2


def test_actions_are_read_a_batch_at_a_time(world, monkeypatch):
    *_, last = (world.refund() for _ in range(5))
    monkeypatch.setattr(working_rows, "MAX_BATCH_ACTIONS", 2)
    as_superuser(ACTION(f"amount = 1 WHERE id = '{last.id}'"))
    with CaptureQueriesContext(connection) as queries:
        assert verify_log().problem.startswith(f"Action {last.id} differs")
    reads = [one["sql"] for one in queries if 'FROM "approvals_approval"' in str(one["sql"])]
    assert [sql.count("act_") for sql in reads] == [2, 2, 1]
