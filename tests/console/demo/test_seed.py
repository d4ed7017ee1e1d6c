import json
import shlex
import socket
import subprocess
from collections import Counter
from contextlib import closing

import pytest

from approvals.access.agents import revoke_key
from approvals.access.tokens import authenticate
from approvals.agents.reads import ask_connector, read
from approvals.config.active import active
from approvals.config.loading import lint
from approvals.lifecycle.asking.staging import stage
from approvals.models import Action, AgentKey, Event
from approvals.models.reconciliation import Finding
from console.demo import layout
from console.demo.office.ledger import Ledger
from console.demo.seed import seed
from console.stack import ports
from tests.harness.commands import eventually

URL = "http://127.0.0.1:8000"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def demo(transactional_db, tmp_path, monkeypatch):
    demo = layout.prepare(tmp_path / "the demo", ports.reserve(), ports.reserve())
    for name, value in demo.environment.items():
        monkeypatch.setenv(name, value)
    programs = [subprocess.Popen(command) for command in demo.programs.values()]
    try:
        eventually(lambda: is_listening(demo.office_port) and is_listening(demo.mail_port))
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
        *("succeeded", "failed", "cancelled", "rejected", "superseded"),
    }
    warned = {warning["code"] for action in actions for warning in action.warnings}
    assert warned >= {"possible_duplicate", "claim_contradicted", "open_dispute", "rejected_before"}
    assert {action.queue for action in actions} == {"", "Large refunds", "Chargebacks", "Sales"}
    assert not [rule for action in actions for rule in action.rules if "error" in rule]
    assert [finding.subject for finding in Finding.objects.all()] == ["rf_sample_by_hand"]
    assert len(list((demo.folder / "mail/new").iterdir())) == 1
    assert lint(active()) == []
    with closing(Ledger(str(demo.ledger_file))) as ledger:
        paid = ledger.rows(
            "SELECT action_id FROM refunds WHERE status = 'succeeded' AND action_id != ''"
        )
    assert sorted(row["action_id"] for row in paid) == sorted(
        each.id for each in actions if (each.tool, each.state) == ("refund_payment", "succeeded")
    )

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


def test_an_edited_configuration_keeps_its_edits_when_the_port_changes(tmp_path):
    first = layout.prepare(tmp_path, 1111, 2222)
    edited = first.config_file.read_text("utf-8").replace("= 600", "= 50")
    first.config_file.write_text(edited, "utf-8")
    second = layout.prepare(tmp_path, 3333, 2222)
    assert second.config_file.read_text("utf-8") == edited.replace(":1111", ":3333")
    assert second.environment == first.environment
