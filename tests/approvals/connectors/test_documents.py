import asyncio
import email
import email.policy
import hashlib
import os
from dataclasses import replace
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller
from pydantic import ValidationError

from approvals.connectors.deadline import within
from approvals.connectors.documents import folder
from approvals.connectors.documents.settings import DocumentsSettings
from approvals.connectors.protocol import Call, NotSent, Refused, Unavailable, Uncertain
from approvals.connectors.registry import connect
from console.stack import ports

INVOICE = "customers/cus_1/Rechnung März.pdf"
CONTENT = b"%PDF\r\n.\r\n\x00\xff"


class Inbox:
    def __init__(self):
        self.envelopes = []
        self.to_recipient = self.to_data = "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.to_recipient

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        if self.to_data == "drop":
            server.transport.close()
        while self.to_data == "drip":
            await server.push("250-still here")
            await asyncio.sleep(0.2)
        return self.to_data


@pytest.fixture
def inbox(monkeypatch):
    port = ports.reserve()
    controller = Controller(Inbox(), "127.0.0.1", port, ready_timeout=30, server_hostname="sink")
    controller.start()
    monkeypatch.setenv("SMTP_URL", f"smtp+plain://127.0.0.1:{port}")
    yield controller.handler
    controller.stop()


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "documents"
    for path in ("public/terms.txt", INVOICE, "customers/cus_10/theirs.txt", "staff.txt"):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(CONTENT)
    (tmp_path / "outside.txt").write_text("outside")
    (root / "public/.hidden").write_text("hidden")
    (root / "public/out.txt").symlink_to(tmp_path / "outside.txt")
    (root / "public/sideways.txt").symlink_to(root / "customers/cus_10/theirs.txt")
    (root / "public/everyone").symlink_to(root / "customers")
    (root / "public/loop").symlink_to("loop")
    (root / "public/latest.txt").symlink_to("terms.txt")
    (root / "customers/cus_link").symlink_to("cus_10")
    os.mkfifo(root / "public/pipe")
    return root


@pytest.fixture
def settings(root, monkeypatch):
    monkeypatch.setitem(os.environ, "SMTP_URL", os.environ.get("SMTP_URL", "smtp://unused.invalid"))
    sender = "Sample Shop <help@example.com>"
    return DocumentsSettings(
        kind="documents", folder=str(root), smtp_url_env="SMTP_URL", sender=sender
    )


def sending(path=INVOICE, customer="cus_1", recipient="one@example.com"):
    return Call("send_document", {"path": path}, customer, "act_1", recipient)


def approved(settings, **changes):
    call = sending(**changes)
    return replace(call, pinned=connect(settings).check(call).pinned)


def found(settings, customer, **arguments):
    result = connect(settings).read(Call("find_documents", arguments, customer))
    return [item["path"] for item in result["items"]]


def test_the_approved_bytes_are_mailed_to_the_address_in_the_token(settings, inbox):
    call = approved(settings)
    assert call.pinned == {"sha256": hashlib.sha256(CONTENT).hexdigest()}

    outcome = connect(settings).execute(call)

    assert (outcome.status, outcome.reference) == ("succeeded", "act_1@example.com")
    (envelope,) = inbox.envelopes
    assert (envelope.mail_from, envelope.rcpt_tos) == ("help@example.com", ["one@example.com"])
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    (attachment,) = message.iter_attachments()
    assert (attachment.get_filename(), attachment.get_content()) == ("Rechnung März.pdf", CONTENT)


def test_an_international_address_is_sent_as_it_is(settings, inbox):
    connect(settings).execute(approved(settings, recipient="one@bücher.example"))
    assert inbox.envelopes[0].rcpt_tos == ["one@bücher.example"]


def test_a_file_that_changed_after_approval_is_neither_shown_nor_sent(settings, inbox, root):
    call = approved(settings)
    shown = connect(settings).attachment(call)
    assert (shown.content, shown.media_type) == (CONTENT, "application/pdf")
    (root / INVOICE).write_bytes(b"other")
    with pytest.raises(Refused, match="changed"):
        connect(settings).attachment(call)
    assert connect(settings).execute(call).status == "failed"
    assert connect(settings).execute(sending()).status == "failed"
    assert inbox.envelopes == []


@pytest.mark.parametrize(
    "path",
    [
        *("customers/cus_10/theirs.txt", "staff.txt", "public/../staff.txt", "../outside.txt"),
        *("public/out.txt", "public/sideways.txt", "public/everyone/cus_10/theirs.txt"),
        *("public/.hidden", "public/pipe", "public/loop", "public", "public/", "public/none.txt"),
        *("public/terms.txt\x00", "public/\ud800", "public/terms.txt/x", "public/" + "x" * 300),
        "{root}/public/terms.txt",
    ],
)
def test_whatever_is_not_this_customers_file_is_not_found(settings, root, path):
    with pytest.raises(Refused) as raised:
        connect(settings).check(sending(path.format(root=root)))
    assert raised.value.code == "not_found"


@pytest.mark.parametrize("customer", [None, "..", ".", "cus_1/../cus_10", "cus_link", "cus_"])
def test_an_odd_customer_id_or_a_linked_folder_finds_only_public_files(settings, customer):
    assert found(settings, customer) == ["public/latest.txt", "public/terms.txt"]


def test_a_link_inside_the_folder_is_resolved_to_its_file(settings):
    assert connect(settings).check(sending("public/latest.txt")).target == "public/terms.txt"


def test_a_link_that_appears_after_the_path_was_resolved_is_not_followed(root, monkeypatch):
    monkeypatch.setattr(folder.Folder, "_resolve", lambda self, path: root.resolve() / path)
    for path in ("public/out.txt", "public/everyone/cus_10/theirs.txt"):
        with pytest.raises(Refused):
            folder.Folder(str(root), "cus_1").open(path)


def test_search_ignores_case_word_order_and_how_accents_are_stored(settings):
    assert found(settings, "cus_1", query="MA\u0308RZ  rechnung") == [INVOICE]
    assert found(settings, "cus_1", limit=1, cursor="1") == ["public/latest.txt"]


def test_a_file_too_large_to_mail_is_refused(settings, root):
    os.truncate(root / INVOICE, folder.MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(Refused, match="15 MB"):
        connect(settings).check(sending())


@pytest.mark.parametrize(
    "recipient",
    [
        None,
        "",
        "nobody",
        "a@",
        "a@example.com, b@example.com",
        "a@example.com\r\nBcc: b@example.com",
    ],
)
def test_a_recipient_that_is_not_one_address_is_refused(settings, recipient):
    with pytest.raises(Refused, match="email address"):
        connect(settings).check(sending(recipient=recipient))


@pytest.mark.parametrize("reply", ["to_recipient", "to_data"])
def test_a_refusal_is_final_and_a_deferral_may_be_tried_again(settings, inbox, reply):
    setattr(inbox, reply, "550 No such user one@example.com")
    outcome = connect(settings).execute(approved(settings))
    assert (outcome.status, outcome.message) == ("failed", "The mail server refused it (SMTP 550).")
    setattr(inbox, reply, "451 Try later")
    with pytest.raises(NotSent, match="451"):
        connect(settings).execute(approved(settings))


@pytest.mark.parametrize("fault", ["drop", "drip"])
def test_silence_after_the_message_is_uncertain_and_can_never_be_resent(settings, inbox, fault):
    inbox.to_data = fault
    hurried = DocumentsSettings(**{**dict(settings), "timeout": "3s"})
    call = approved(settings)
    with pytest.raises(Uncertain):
        connect(hurried).execute(call)
    assert connect(hurried).lookup(call) is None
    assert hurried.resend_window is None


def test_a_worker_whose_own_deadline_has_passed_mails_nothing(settings, inbox):
    with within(timedelta()), pytest.raises(NotSent):
        connect(settings).execute(approved(settings))
    assert inbox.envelopes == []


def test_nothing_is_sent_in_the_clear_unless_the_address_says_so(settings, inbox, monkeypatch):
    monkeypatch.setenv("SMTP_URL", os.environ["SMTP_URL"].replace("smtp+plain", "smtp"))
    with pytest.raises(NotSent, match="STARTTLS"):
        connect(settings).execute(approved(settings))
    assert inbox.envelopes == []


def test_bad_settings_name_what_to_fix(settings, monkeypatch):
    for name, value in (("folder", "documents"), ("sender", "Shop\nBcc: a@example.com")):
        with pytest.raises(ValidationError, match=name):
            DocumentsSettings(**{**dict(settings), name: value})
    monkeypatch.setenv("SMTP_URL", "mail.example.com")
    with pytest.raises(Unavailable, match="SMTP_URL"):
        connect(settings)
