import json
import shlex
import socket
import subprocess
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.access.agents import revoke_key
from approvals.access.tokens import authenticate
from approvals.agents.reads import ask_connector, read
from approvals.audit.live import check_log
from approvals.compliance.report import controls_report
from approvals.compliance.retention import erase_due
from approvals.config.active import active
from approvals.config.loading import lint
from approvals.lifecycle.asking.staging import stage
from approvals.models import Action, AgentKey, Drift, Event
from approvals.models.batches import Batch
from approvals.models.reconciliation import Finding
from approvals.runtime.clock import database_now
from approvals.values.actors import SHELL
from console.demo import layout
from console.demo.office.ledger import Ledger
from console.demo.seed import seed
from console.demo.stories import routine
from console.demo.warehouse.records import Records
from console.stack import ports
from tests.harness.commands import eventually

URL = "http://127.0.0.1:8000"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def demo(transactional_db, tmp_path, monkeypatch):
    demo = layout.prepare(tmp_path / "the demo", *(ports.reserve() for _ in range(3)))
    for name, value in demo.environment.items():
        monkeypatch.setenv(name, value)
    # One of each kind tells the same story, and `secondkey demo`'s own test plays the whole month.
    monkeypatch.setattr(routine, "KINDS", dict.fromkeys(routine.KINDS, 1))
    programs = [subprocess.Popen(command) for command in demo.programs.values()]
    try:
        eventually(lambda: all(map(is_listening, demo.ports)))
        yield demo
    finally:
        for program in programs:
            program.terminate()
            program.wait()


def test_the_demo_shows_every_kind_of_case_and_a_second_run_adds_nothing(demo, client):
    welcome = seed(demo, URL)

    actions = list(Action.objects.all())
    assert len(actions) >= 40
    assert set(Counter(action.state for action in actions)) == {
        *("pending", "needs_info", "approved", "unknown", "submitted"),
        *("succeeded", "failed", "cancelled", "rejected", "superseded", "expired"),
    }
    warned = {warning["code"] for action in actions for warning in action.warnings}
    assert warned >= {"possible_duplicate", "claim_contradicted", "open_dispute", "rejected_before"}
    assert {action.queue for action in actions} == {
        "",
        "Large refunds",
        "Chargebacks",
        "Sales",
        "Warehouse",
        "Bank transfers",
    }
    in_error = {rule["name"] for action in actions for rule in action.rules if "error" in rule}
    assert in_error <= {"Not out for delivery"}
    found = {finding.subject: bool(finding.explanation) for finding in Finding.objects.all()}
    assert found == {"rf_sample_at_the_till": True, "rf_sample_by_hand": False}
    assert len(list((demo.folder / "mail/new").iterdir())) == 1
    assert lint(active()) == []
    with closing(Ledger(str(demo.ledger_file))) as ledger:
        paid = ledger.rows(
            "SELECT action_id FROM refunds WHERE status = 'succeeded' AND action_id != ''"
        )
    assert sorted(row["action_id"] for row in paid) == sorted(
        each.id for each in actions if (each.tool, each.state) == ("refund_payment", "succeeded")
    )

    assert_the_warehouse_did_what_was_approved(demo, actions)
    assert_each_feature_has_a_case(actions)
    assert_the_month_stands_up_to_an_audit()

    events = Event.objects.count()
    assert seed(demo, URL) == welcome
    assert Event.objects.count() == events

    senior = next(sign_in for sign_in in welcome.sign_ins if sign_in.role == "senior")
    signed_in = client.post("/accounts/login/", {"login": "senior", "password": senior.password})
    assert signed_in.status_code == 302

    caller, body = authenticate(welcome.agent_key), json.loads(shlex.split(welcome.curl)[-1])
    for paste in ("first", "second"):
        assert stage(caller, idempotency_key=paste, **body)[0].state == "pending"

    seller = authenticate(demo.kept("sales-bot", str))
    arguments = {"opportunity_id": "opp_sample_1"}
    deal = read(active(), seller, "get_opportunity", arguments, source=ask_connector)
    assert (deal["stage"], deal["contact"], len(deal["notes"])) == ("proposal", "[redacted]", 1)

    revoke_key(AgentKey.objects.get(agent="support-bot").id, by=None)
    assert authenticate(seed(demo, URL).agent_key).agent.name == "support-bot"


def assert_the_warehouse_did_what_was_approved(demo, actions):
    cancellings = [each for each in actions if each.tool == "cancel_shipment"]
    with closing(Records(str(demo.warehouse_file))) as warehouse:
        statuses = {
            each.id: warehouse.get("shipment", each.target)["status"] for each in cancellings
        }
    cancelled = {id for id, status in statuses.items() if status == "cancelled"}
    assert cancelled == {each.id for each in cancellings if each.state == "succeeded"} != set()


def assert_each_feature_has_a_case(actions):
    waiting = [action for action in actions if action.state == "pending"]
    results = {check["result"] for action in waiting for check in action.checks}
    assert results == {"passed", "failed", "not_checkable"}
    assert max(Counter(action.thread for action in waiting if action.thread).values()) == 3
    assert [action.target for action in waiting if action.amends_id] == ["SHP-2006"]
    transfers = sorted(action.state for action in actions if action.connector == "bank")
    assert transfers == ["approved", "pending", "succeeded"]
    assert [bool(batch.finished_at) for batch in Batch.objects.order_by("created_at")] == [
        True,
        False,
    ]
    assert [drift.tool for drift in Drift.objects.all()] == ["book_collection"]


def assert_the_month_stands_up_to_an_audit():
    now = timezone.now()
    assert abs(database_now() - now) < timedelta(minutes=1)
    times = list(Event.objects.order_by("id").values_list("at", flat=True))
    assert times == sorted(times)
    assert now - timedelta(days=31) < times[0] < now - timedelta(days=29) < times[-1] <= now

    assert erase_due(by=SHELL)["actions"]
    assert Action.objects.get(target="txn_sample_2901").personal_part  # under a legal hold
    check = check_log()
    assert check.passed, check.message
    report = controls_report(times[0], now)
    assert (report.exceptions, report.over_failed_check, report.over_uncheckable) == ([], 1, 1)


def test_an_edited_configuration_keeps_its_edits_when_the_port_changes(tmp_path):
    first = layout.prepare(tmp_path, 1111, 2222, 4444)
    edited = first.config_file.read_text("utf-8").replace("= 600", "= 50")
    first.config_file.write_text(edited, "utf-8")
    second = layout.prepare(tmp_path, 3333, 2222, 4444)
    assert second.config_file.read_text("utf-8") == edited.replace(":1111", ":3333")
    assert second.environment == first.environment
