from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from agents_api.mcp import narrow
from approvals.access.tokens import mint
from approvals.agents.reads import ask_connector, read
from approvals.audit.keys import CannotSeal, own_key
from approvals.audit.live import verify_log
from approvals.audit.record import record
from approvals.audit.sealing import latest_checkpoint, seal
from approvals.compliance import erasure, removal
from approvals.compliance.erasure import finish_erasures, request_erasure, withdraw_erasure
from approvals.compliance.report import controls_report
from approvals.config.active import active
from approvals.models import Action, Event
from approvals.models.audit import Erasure
from approvals.values.actors import SHELL
from approvals.values.errors import Conflict, NotFound, Refusal
from tests.approvals.audit import stranger
from tests.approvals.audit.logs import as_superuser, exported, new_seed, verdict_on
from tests.approvals.compliance.test_controls import ALL_TIME
from tests.harness.commands import eventually

SECRET = "Quill"


def tables_holding(text):
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT 1 FROM {table} row WHERE row::text LIKE %s", [f"%{text}%"])
            if cursor.fetchone():
                found.add(table.removeprefix("approvals_"))
    return found


@pytest.fixture
def paid(world):
    """A customer whose name has reached every place that keeps free text."""
    payment = world.payment(customer="cus_zoe", method=f"Visa of Z. {SECRET}")
    paid = world.paid_refund(payment, summary=f"Zoë {SECRET} called.")
    world.reject(world.refund(payment, 100), reason=f"Ms {SECRET} kept the goods.")
    failing = world.approve(world.refund(payment, 200), reason="Checked.")
    world.office.always_reply("execute", {"status": "failed", "message": f"{SECRET} is closed"})
    assert world.run(failing).state == "failed"
    with pytest.raises(Refusal):
        world.refund(payment, 10**9, summary=SECRET, reason=SECRET)
    *_, host = world.add_agent("host", per_customer=True)
    mint(host, customer="cus_zoe", email=f"zoe@{SECRET}.example".lower())
    return paid


def test_nothing_personal_is_left_in_any_table(world, paid):
    other = world.refund(summary="Another customer's words.")
    assert tables_holding(SECRET[1:]) == {
        *("action", "actionpersonal", "attempt", "customertoken", "eventpersonal", "remark")
    }
    assert request_erasure(" cus_zoe ", by=world.compliance.actor, reference="T-1").done_at
    assert tables_holding(SECRET[1:]) == set()
    assert tables_holding(other.case["summary"]) == {"actionpersonal", "eventpersonal"}
    event = Event.objects.get(type="customer.erased")
    assert (event.actor, event.customer, event.detail["actions"]) == ("compliance", "cus_zoe", 3)


def test_amounts_decisions_and_every_proof_stay(world, paid, monkeypatch):
    monkeypatch.setattr(removal, "PARTS_AN_EVENT", 3)
    seal()
    kept = latest_checkpoint().note
    request_erasure("cus_zoe", by=SHELL)
    after = world.fresh(paid)
    assert (after.amount, after.state, after.reference) == (2550, "succeeded", paid.reference)
    assert (after.decided_by, after.facts["amount_paid"]) == (world.analyst, 10000)
    erased = Event.objects.get(type="customer.erased").detail["events"]
    assert verify_log().erased_parts == erased > 3
    assert verdict_on(exported("bundle"), since=kept).erased_parts == erased
    for filters in ({}, {"action": paid.id}):
        bundle = exported("bundle", **filters)
        assert verdict_on(bundle).intact
        stranger.verify(bundle, str(own_key().public))
    report = controls_report(*ALL_TIME)
    assert (report.effects, report.exceptions) == (2, [])


def test_an_erasure_does_not_excuse_a_later_removal(world):
    request_erasure(world.paid_refund().customer_id, by=SHELL)
    customer = Action.objects.get().customer_id
    later = record("test.later", actor=SHELL, customer=customer, personal={"note": "New"})
    seal()
    as_superuser("DELETE FROM approvals_eventpersonal WHERE event_id = %s", later.id)
    for verdict in (verify_log(), verdict_on(exported("bundle"))):
        assert "no sealed erasure covers it" in verdict.problem


def test_an_action_stripped_without_an_erasure_fails_verification(world):
    action = world.refund()
    as_superuser("DELETE FROM approvals_actionpersonal")
    assert verify_log().problem.startswith(f"Action {action.id} is missing its personal part")


def test_it_waits_for_open_actions_and_then_runs_by_itself(world):
    action = world.refund(summary=SECRET)
    first = request_erasure(action.customer_id, by=world.compliance.actor)
    assert request_erasure(action.customer_id, by=SHELL) == first
    world.approve(action)
    finish_erasures()
    assert (Erasure.objects.get().done_at, world.fresh(action).case["summary"]) == (None, SECRET)
    assert world.run(action).state == "succeeded"
    finish_erasures()
    assert not tables_holding(SECRET)
    assert Event.objects.get(type="customer.erased").detail["requested_by"] == "compliance"
    with pytest.raises(Conflict):
        withdraw_erasure(first.id, by=SHELL)


def test_a_withdrawn_erasure_never_runs(world):
    action = world.refund(summary=SECRET)
    withdraw_erasure(request_erasure(action.customer_id, by=SHELL).id, by=SHELL)
    world.reject(action)
    finish_erasures()
    assert world.fresh(action).case["summary"] == SECRET


def test_an_action_staged_during_an_erasure_keeps_its_details(world, monkeypatch):
    payment = world.payment(customer="cus_zoe")
    world.paid_refund(payment)
    erase, staging = erasure._erase, []

    def with_a_race(*arguments):
        staging.append(pool.submit(world.in_thread, world.refund, payment, 100, summary=SECRET))
        eventually(someone_waits_for_a_lock)
        erase(*arguments)

    monkeypatch.setattr(erasure, "_erase", with_a_race)
    with ThreadPoolExecutor() as pool:
        assert request_erasure("cus_zoe", by=SHELL).done_at
    assert world.fresh(staging[0].result()).case["summary"] == SECRET
    seal()
    assert verify_log().intact


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()


def test_it_steps_back_from_an_action_that_somebody_holds(world):
    action = world.paid_refund()
    with transaction.atomic():
        Action.objects.select_for_update().get()
        assert not world.in_thread(request_erasure, action.customer_id, by=SHELL).done_at
    finish_erasures()
    assert Erasure.objects.get().done_at


def test_nothing_is_erased_unless_the_erasure_can_be_sealed(world, settings, tmp_path):
    action = world.paid_refund(summary=SECRET)
    settings.SIGNING_KEY, settings.DATA_DIR = new_seed(), tmp_path
    with pytest.raises(CannotSeal):
        request_erasure(action.customer_id, by=SHELL)
    assert world.fresh(action).case["summary"] == SECRET


@pytest.mark.parametrize("typed", ["", "cus_nobody", "\x00", "\ud800"])
def test_an_unknown_customer_is_refused(db, typed):
    with pytest.raises(NotFound, match="holds nothing"):
        request_erasure(typed, by=SHELL)


def test_refused_calls_are_erased_however_long_and_whichever_id_they_name(world):
    action = world.paid_refund()
    for tool, arguments in {
        "tag_transaction": {"transaction_id": action.target, "tag": f"{SECRET} " * 2000},
        "answer_question": {"action_id": action.id, "text": SECRET},
    }.items():
        with pytest.raises(Refusal):
            narrow.call(world.caller, tool, {"idempotency_key": "k"} | arguments)
    assert tables_holding(SECRET)

    request_erasure(action.customer_id, by=SHELL)

    assert tables_holding(SECRET) == set()


def test_a_guest_is_erased_by_the_id_of_their_payment(world):
    for payment in ("txn_guest", "txn_other_guest"):
        world.office.add_payment(payment, 10000, "USD")
    waiting = world.refund("txn_guest", summary=SECRET)
    other = world.paid_refund("txn_other_guest", summary="Somebody else.")

    assert request_erasure("txn_guest", by=SHELL).done_at is None
    world.reject(waiting, reason=SECRET)
    finish_erasures()

    assert tables_holding(SECRET) == set()
    assert world.fresh(other).case["summary"] == "Somebody else."
    assert verify_log().intact


def test_an_erasure_does_not_excuse_stripping_a_later_action(world):
    first = world.paid_refund()
    request_erasure(first.customer_id, by=SHELL)
    later = world.refund(first.target, 100)
    seal()

    as_superuser("DELETE FROM approvals_actionpersonal WHERE action_id = %s", later.id)

    assert f"{later.id} is missing its personal part" in verify_log().problem


def look_up(world, payment):
    world.office.add_payment(payment, 1000, "USD", description=f"Gift for {SECRET}")
    asked = {"transaction_id": payment, "fields": ["description"]}
    read(active(), world.caller, "lookup_transaction", asked, source=ask_connector)


def test_a_guest_whose_payment_was_only_looked_up_is_erased(world):
    look_up(world, "txn_guest")
    assert tables_holding(SECRET)

    request_erasure("txn_guest", by=SHELL)

    assert tables_holding(SECRET) == set()
    assert verify_log().intact


def test_a_user_name_is_no_guest_and_keeps_its_sign_ins(world):
    record("signin.succeeded", actor=SHELL, target="txn_desk", personal={"address": "192.0.2.7"})
    with pytest.raises(NotFound, match="holds nothing"):
        request_erasure("txn_desk", by=SHELL)

    look_up(world, "txn_desk")
    request_erasure("txn_desk", by=SHELL)

    assert tables_holding("192.0.2.7")
