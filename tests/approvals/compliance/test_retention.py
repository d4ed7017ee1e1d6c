from dataclasses import replace
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command

from approvals.agents import transcripts
from approvals.agents.reads import ask_connector, read
from approvals.audit.live import verify_log
from approvals.compliance import legal_holds, retention
from approvals.compliance.erasure import finish_erasures, request_erasure
from approvals.compliance.report import controls_report
from approvals.config.active import active
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.teamwork import add_note
from approvals.lifecycle.deciding.undoing import undo
from approvals.models import Event
from approvals.models.audit import Erasure
from approvals.models.threads import Transcript
from approvals.runtime.clock import database_now
from approvals.tasks.audit import erase_due
from approvals.values.actors import SHELL
from approvals.values.errors import Conflict, Refusal
from tests.approvals.audit.logs import exported, verdict_on
from tests.approvals.compliance.test_controls import ALL_TIME
from tests.approvals.compliance.test_erasure import tables_holding
from tests.console.review.reading import signed_in

NAME = "Quill"
PAGE = "/audit/retention/"


@pytest.fixture(autouse=True)
def _kept_for_400_days(world):
    world.configure('[retention]\npersonal = "400d"')


@pytest.fixture
def run(monkeypatch):
    def days_from_now(days=401):
        monkeypatch.setattr(retention, "database_now", lambda: database_now() + timedelta(days))
        return retention.erase_due(by=SHELL)

    return days_from_now


def ask(caller, tool, **arguments):
    return read(active(), caller, tool, arguments, source=ask_connector)


def paid_to(world, customer, name=NAME):
    payment = world.payment(customer=customer, method=f"Visa of {name}")
    ask(world.caller, "lookup_transaction", transaction_id=payment)
    return world.paid_refund(payment, summary=f"{name} called.")


def test_what_is_due_is_erased_in_batches_and_every_proof_stays(world, run, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_IN_A_TRANSACTION", 2)
    paid = [paid_to(world, f"cus_{number}") for number in range(3)]
    world.reject(world.refund(summary=NAME), reason=f"{NAME} kept the goods.")
    assert run(399) == {}
    assert tables_holding(NAME) == {"action", "actionpersonal", "eventpersonal", "remark"}

    assert run()["actions"] == 4

    assert tables_holding(NAME) == set()
    assert [world.fresh(action).amount for action in paid] == [2550] * 3
    assert verify_log().erased_parts == verdict_on(exported("bundle")).erased_parts > 4
    report = controls_report(*ALL_TIME)
    assert (report.effects, report.exceptions) == (3, [])
    assert run() == {}


def test_an_open_action_keeps_all_that_its_reviewer_needs(world, run):
    asked = world.refund(world.payment(customer="cus_1"), summary=NAME)
    ask(world.caller, "lookup_transaction", transaction_id=asked.target)
    add_note(asked.id, by=world.analyst, text=NAME)
    lowered = amend(asked.id, by=world.analyst, digest=asked.digest, amount=100, reason="Less.")
    tagged = world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="old"))
    undoing = undo(tagged.id, by=world.analyst)

    assert run() == {}

    assert world.run(undoing).state == "succeeded"
    assert world.run(world.approve(lowered, by=world.analyst2)).state == "succeeded"
    assert run()["actions"] == 4


def test_a_transcript_goes_with_the_last_action_of_its_thread(world, run):
    for thread in ("with-actions", "staged-nothing"):
        transcripts.put_transcript(world.caller, thread, [{"role": "user", "text": NAME}])
    caller = replace(world.caller, thread="with-actions")
    first, second = (world.refund(caller=caller) for _ in range(2))
    world.reject(first)

    run()
    assert [it.thread for it in Transcript.objects.all()] == ["with-actions"]

    world.reject(second)
    run()
    assert tables_holding(NAME) == tables_holding("with-actions") == set()
    verify_log()


@pytest.mark.parametrize("on", ["customer", "action"])
def test_a_hold_stops_retention_and_erasure_until_it_is_released(world, run, on):
    held, other = paid_to(world, "cus_held"), paid_to(world, "cus_other", "Marsh")
    id = {"customer": " cus_held ", "action": held.id.upper()}[on]
    holds = [legal_holds.place(id, by=SHELL, reference=matter) for matter in ("M-1", "M-2", "M-2")]

    assert request_erasure("cus_held", by=SHELL).done_at is None
    run()
    legal_holds.release(holds[0].pk, by=SHELL)
    finish_erasures()
    assert (world.fresh(held).case["summary"], world.fresh(other).case) == (f"{NAME} called.", {})
    reads = Event.objects.filter(type="call.read", personal__isnull=False)
    assert [read.customer for read in reads] == (["cus_held"] if on == "customer" else [])

    legal_holds.release(holds[1].pk, by=SHELL)
    finish_erasures()
    assert tables_holding(NAME) == set()
    assert Event.objects.filter(type__startswith="legal_hold.").count() == 4
    verify_log()


def test_a_hold_that_is_placed_during_a_run_keeps_what_is_left(world, run, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_IN_A_TRANSACTION", 1)
    _, last = sorted((paid_to(world, f"cus_{n}") for n in range(2)), key=lambda it: it.id)
    remove = retention.remove

    def then_hold(*arguments, **options):
        remove(*arguments, **options)
        legal_holds.place(last.customer_id, by=SHELL, reference="M-1")

    monkeypatch.setattr(retention, "remove", then_hold)

    assert run()["actions"] == 1
    assert world.fresh(last).case


def test_an_erasure_waits_for_another_customers_hold_on_a_search_that_lists_both(world):
    for customer in ("cus_held", "cus_other"):
        paid_to(world, customer)
    today = database_now().date().isoformat()
    ask(world.caller, "search_ledger_entries", source="office", from_date=today, to_date=today)
    hold = legal_holds.place("cus_held", by=SHELL, reference="M-1")

    assert request_erasure("cus_other", by=SHELL).done_at is None

    legal_holds.release(hold.pk, by=SHELL)
    finish_erasures()
    assert Erasure.objects.get().done_at


def test_a_held_guest_is_still_a_guest(world, run):
    world.office.add_payment("txn_guest", 5000, "USD", None)
    paid = world.paid_refund("txn_guest", summary=NAME)
    hold = legal_holds.place("txn_guest", by=SHELL, reference="M-1")
    assert run() == {}

    legal_holds.release(hold.pk, by=SHELL)
    assert request_erasure("txn_guest", by=SHELL).done_at
    assert world.fresh(paid).case == {}


@pytest.mark.parametrize(
    ("id", "reference", "said"),
    [
        ("cus_nobody", "M-1", "No action or customer"),
        ("a\x00b", "M-1", "No action or customer"),
        ("txn_000001", "M-1", "belongs to the customer cus_1"),
        ("cus_1", " ", "Name the matter"),
    ],
)
def test_a_hold_that_would_keep_nothing_is_refused(world, id, reference, said):
    paid_to(world, "cus_1")
    with pytest.raises(Refusal, match=said):
        legal_holds.place(id, by=SHELL, reference=reference)


def test_the_pages_say_what_is_held_and_when_retention_ran(world):
    paid, client = paid_to(world, "cus_1"), signed_in(world.compliance)
    assert "It has not run yet" in client.get(PAGE).text
    erase_due()

    page = client.post(PAGE, {"subject": "cus_1", "reference": "M-1"}, follow=True).text
    assert "cus_1 is on hold" in page
    assert "400 days" in page
    assert "erased all that was due. Actions: 0." in page
    assert "Under legal hold" in client.get(f"/audit/actions/{paid.id}/").text
    assert "A legal hold would stop it" in client.get("/audit/erasure/?customer=cus_1").text
    erased = client.post("/audit/erasure/", {"customer": "cus_1", "again": "cus_1"}, follow=True)
    assert "Nothing was erased" in erased.text
    assert "Stopped by a legal hold" in erased.text

    hold = legal_holds.in_force().get()
    assert "is released" in client.post(f"{PAGE}holds/{hold.pk}/release/", follow=True).text
    assert "M-1" in client.get(f"{PAGE}?released").text
    with pytest.raises(Conflict):
        legal_holds.release(hold.pk, by=SHELL)


def test_the_command_erases_only_under_a_retention(world):
    def secondkey(*arguments):
        call_command("retention", *arguments, stdout=(said := StringIO()))
        return said.getvalue()

    held, other = paid_to(world, "cus_1"), paid_to(world, "cus_2")
    world.configure()
    assert "nothing is due" in secondkey("run")
    secondkey("hold", held.id, "--reference", "M-1")
    world.configure('[retention]\npersonal = "1ms"')

    assert "actions: 1," in secondkey("run")
    assert (bool(world.fresh(held).case), world.fresh(other).case) == (True, {})
    assert "released" in secondkey("release", secondkey("holds").split()[0])
