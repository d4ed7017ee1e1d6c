"""A name is planted wherever text is taken, then sought in tables, pages and exports."""

from contextlib import suppress
from zipfile import ZipFile, is_zipfile

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from approvals.access.tokens import authenticate, mint
from approvals.audit import record
from approvals.audit.filters import Filters
from approvals.audit.live import verify_log
from approvals.compliance.erasure import request_erasure
from approvals.lifecycle.asking.previewing import preview
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.teamwork import add_note
from approvals.lifecycle.deciding.undoing import undo
from approvals.models import Action, Event
from approvals.models.audit import Erasure
from approvals.models.reconciliation import Finding
from approvals.reconciliation.findings import explain
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from tests.approvals.audit.logs import exported, verdict_on
from tests.approvals.audit.test_subjects import ask, link_as_an_upgrade_does, token_of
from tests.approvals.compliance.test_erasure import tables_holding

NAME = "Quill"
ERASURE = "/audit/erasure/"
DOCUMENT_TOOLS = ["send_document", "find_documents"]


@pytest.fixture
def client(client, world):
    client.force_login(world.compliance)
    return client


@pytest.fixture
def zoe(world, tmp_path, monkeypatch):
    """Her token, and a folder with a file of hers and a public one."""
    monkeypatch.setenv("SMTP_URL", "smtp://127.0.0.1:2525")
    for path in (f"customers/cus_zoe/{NAME}.txt", "public/terms.txt"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text("Sample")
    world.configure(
        f'[connectors.files]\nkind = "documents"\nfolder = "{tmp_path}"\n'
        'smtp_url_env = "SMTP_URL"\nsender = "help@example.com"\n'
        + "".join(f'[tools.{tool}]\nconnector = "files"\n' for tool in DOCUMENT_TOOLS)
    )
    *_, host = world.add_agent("chat-bot", DOCUMENT_TOOLS, per_customer=True)
    return authenticate(mint(host, customer="cus_zoe", email=f"zoe@{NAME}.example")[0])


@pytest.fixture
def as_format_1(monkeypatch):
    """Record as the first release did, with tags and paths in the permanent part."""
    monkeypatch.setattr(record, "BUILT_IN", {})


def plant_on(world, payment):
    case = {
        "summary": NAME,
        "evidence": [{"label": NAME, "url": f"https://example.com/{NAME}"}],
        "claims": {NAME: NAME},
    }
    asked = world.refund(payment, key=f"key-{NAME}", **case)
    add_note(asked.id, by=world.analyst, text=NAME)
    lowered = amend(asked.id, by=world.analyst, digest=asked.digest, amount=100, reason=NAME)
    world.run(world.approve(lowered, by=world.analyst2, reason=NAME))
    world.reject(world.refund(payment, 200), reason=NAME)
    tagged = world.run(world.stage("tag_transaction", transaction_id=payment, tag=NAME))
    assert NAME in tagged.title
    world.run(undo(tagged.id, by=world.analyst))
    world.office.refund_in_dashboard(payment, 500)
    reconcile(by=SHELL)
    explain(Finding.objects.get().id, by=world.compliance, note=f"Goodwill for {NAME}.")

    chargeback = world.office.open_dispute(payment)
    evidence = {"chargeback_id": chargeback, "explanation": NAME, "customer_name": NAME}
    preview(world.caller, tool="submit_chargeback_evidence", arguments=evidence)
    for wrong in ({"customer_id": NAME}, {"explanation": f"{NAME} " * 5000}):
        with suppress(Refusal):
            world.stage("submit_chargeback_evidence", **evidence | wrong)
    with suppress(Refusal):  # Its id comes after more text than is kept.
        world.stage("tag_transaction", tag=f"{NAME} " * 2000, transaction_id=payment)
    evidence["product_description"] = f"A mug for {NAME}"
    world.run(world.approve(world.stage("submit_chargeback_evidence", **evidence)))
    ask(world.caller, "summarize_chargeback", chargeback_id=chargeback)
    ask(world.caller, "lookup_transaction", transaction_id=payment)


def everything_shown(client):
    paths = [reverse("audit:explorer"), ERASURE, reverse("reconciliation:index") + "?view=closed"]
    actions = list(Action.objects.values_list("id", flat=True))
    paths += [reverse("audit:story", args=[id]) for id in actions]
    paths += [reverse("review:action", args=[id]) for id in actions]
    paths.append(reverse("review:queue") + "?view=all")
    for path in paths:
        response = client.get(path)
        assert response.status_code == 200, path
        yield path, response.content
    for kind in ("events", "register"):
        for format in ("csv", "xlsx", "jsonl", *(["bundle"] if kind == "events" else [])):
            file = exported(format, kind=kind)
            if is_zipfile(file):
                with ZipFile(file) as parts:
                    yield format, b"".join(map(parts.read, parts.namelist()))
            else:
                yield format, file.getvalue()


def assert_nowhere(client):
    assert tables_holding(NAME) == set()
    assert [where for where, it in everything_shown(client) if NAME.encode() in it] == []
    assert verify_log().problem == ""
    assert verdict_on(exported("bundle")).intact


def erase(client, id, **more):
    """As a script that knows only the released form does."""
    return client.post(ERASURE, {"customer": id, "again": id, **more}, follow=True)


def test_nothing_of_a_customer_is_left(client, world, zoe):
    plant_on(world, world.payment(customer="cus_zoe", description=NAME, method=NAME))
    ask(zoe, "find_documents", query=NAME)
    path = f"customers/cus_zoe/{NAME}.txt"
    preview(zoe, tool="send_document", arguments={"path": path})
    sending = world.stage("send_document", caller=zoe, path=path)
    assert client.get(f"/actions/{sending.id}/document/").getvalue() == b"Sample"
    world.reject(sending)
    assert set(Filters(payment=path).events()) == set(world.events(sending))

    assert "of cus_zoe are erased." in erase(client, "cus_zoe").text

    assert_nowhere(client)


def test_nothing_of_a_guest_is_left(client, world):
    world.office.add_payment("txn_guest", 10000, "USD", description=NAME)
    plant_on(world, "txn_guest")
    other = world.paid_refund(summary="Somebody else.")

    assert "of txn_guest are erased." in erase(client, "txn_guest").text

    assert_nowhere(client)
    assert world.fresh(other).case["summary"] == "Somebody else."


def test_a_guest_of_format_1_is_erased_by_their_chargeback_or_payment(world, as_format_1):
    world.office.add_payment("txn_guest", 10000, "USD")
    chargeback = world.office.open_dispute("txn_guest")
    evidence = world.stage("submit_chargeback_evidence", chargeback_id=chargeback, explanation=NAME)
    link_as_an_upgrade_does()

    waiting = request_erasure(chargeback, by=SHELL)
    assert (waiting.customer_id, waiting.done_at) == ("txn_guest", None)
    world.run(world.approve(evidence))
    assert request_erasure("txn_guest", by=SHELL).done_at
    assert tables_holding(NAME) == set()


@pytest.mark.parametrize("refunded", [True, False])
def test_the_id_of_a_customers_payment_is_refused_and_the_customer_named(client, world, refunded):
    payment = world.payment(customer="cus_zoe")
    if refunded:
        world.paid_refund(payment)
    ask(world.caller, "search_ledger_entries", transaction_id=payment)

    for response in (
        erase(client, payment),
        client.post(f"{ERASURE}?preview", {"customer": payment}),
    ):
        assert response.status_code == 400
        assert "belongs to the customer cus_zoe" in response.text
    assert not Erasure.objects.exists()
    erase(client, "cus_zoe")
    assert Event.objects.get(type="call.read").personal_detail == {}


@pytest.mark.parametrize("format_1", [False, True])
def test_a_search_that_listed_a_public_file_is_not_its_recipients(world, zoe, format_1, request):
    if format_1:
        request.getfixturevalue("as_format_1")
    world.grant("find_documents")
    world.reject(world.stage("send_document", caller=zoe, path="public/terms.txt"))
    ask(world.caller, "find_documents", query="terms")
    if format_1:
        link_as_an_upgrade_does()

    assert request_erasure("cus_zoe", by=SHELL).done_at

    search = Event.objects.get(type="call.read")
    assert search.personal_detail["result"]["items"][0]["path"] == "public/terms.txt"


def test_what_sealed_events_cannot_lose_is_listed_before_and_after(
    client, world, zoe, as_format_1, capsys
):
    payment, path = world.payment(customer="cus_zoe"), f"customers/cus_zoe/{NAME}.txt"
    world.paid_refund(payment)
    world.run(world.stage("tag_transaction", transaction_id=payment, tag=f"Ms {NAME}"))
    world.reject(world.stage("send_document", caller=zoe, path=path))
    link_as_an_upgrade_does()

    before, after = client.get(ERASURE, {"customer": "cus_zoe"}), erase(client, "cus_zoe")

    for held in (before.context["held"], after.context["last_erased"]):
        assert [it[:2] for it in held.remnants] == [("tag", f"Ms {NAME}"), ("path", path)]
    assert "except for the text below" in after.text
    assert all(f"Ms {NAME}" in page.text and path in page.text for page in (before, after))
    call_command("audit", "erase", "cus_zoe", "--yes")
    assert f"'tag': 'Ms {NAME}'" in capsys.readouterr().out
    assert verify_log().intact


def test_a_name_that_an_agent_gave_as_an_id_or_a_tool_is_listed_as_remaining(client, world):
    token = token_of(world, "cus_zoe")
    ask(token, "lookup_transaction", transaction_id=f"txn_{NAME}")
    ask(token, f"call_{NAME}")

    remnants = erase(client, "cus_zoe").context["last_erased"].remnants

    assert [it[:2] for it in remnants] == [("target", f"txn_{NAME}"), ("tool", f"call_{NAME}")]


def test_a_preview_comes_first_and_changes_nothing(client, world, capsys):
    action = world.reject(world.refund(summary=NAME), reason=NAME)
    customer, other = action.customer_id, world.refund().customer_id
    assert "for good</button>" not in client.get(ERASURE).text

    shown = client.post(f"{ERASURE}?preview", {"customer": customer, "reference": "T-1"})
    changed = erase(client, other, previewed=customer)
    with pytest.raises(CommandError, match="Add --yes"):
        call_command("audit", "erase", customer)

    assert "Reasons, notes, questions and answers: <b>1</b>" in shown.text
    assert "Reasons, notes, questions and answers: 1" in capsys.readouterr().out
    assert 'value="T-1"' in shown.text
    assert "It would wait for 1 open action" in changed.text
    assert not Erasure.objects.exists()
    erase(client, customer, previewed=customer)
    parts = Event.objects.get(type="customer.erased").detail["events"]
    assert shown.context["held"].removable["Personal parts of other events"] == parts
    assert tables_holding(NAME) == set()
