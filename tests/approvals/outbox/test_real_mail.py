"""Notifications and documents, through a server that insists on STARTTLS and a sign-in."""

from datetime import timedelta

import pytest
from aiosmtpd.smtp import AuthResult

from approvals.access.tokens import authenticate, mint
from approvals.models import Event
from approvals.models.outbox import Delivery
from approvals.outbox.delivery import deliver_due
from tests.approvals.connectors.test_tls import tls  # noqa: F401
from tests.approvals.outbox.listeners import Mailbox, pass_time

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")

MAIL = '[notifications.mail]\nurl_env = "MAIL_URL"\n'
ANN, GONE, BOB = "ann@example.com", "left@example.com", "bob@example.com"


@pytest.fixture
def server(tls):  # noqa: F811
    def signs_in(server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"shop", b"p/ssword"), handled=False)

    server = Mailbox(
        tls_context=tls, require_starttls=True, auth_required=True, authenticator=signs_in
    )
    server.unknown_addresses = {GONE}
    server.start()
    yield server
    server.stop()


@pytest.fixture
def mail_to(world, server, monkeypatch):
    def mail_to(recipients, password="p%2Fssword", more=""):
        address = f"mailtos://shop:{password}@127.0.0.1:{server.port}"
        monkeypatch.setenv("MAIL_URL", f"{address}?from=secondkey@example.com&{recipients}")
        world.configure(MAIL + more)

    return mail_to


def deliver_after(**length):
    pass_time(timedelta(**length))
    deliver_due()


@pytest.mark.parametrize("recipients", [f"to={ANN},{GONE},{BOB}", f"to={ANN}&cc={GONE}&bcc={BOB}"])
def test_one_refused_address_is_named_and_the_others_get_each_mail_once(
    world, server, mail_to, client, recipients
):
    mail_to(recipients)
    world.refund()
    deliver_due()
    world.refund()
    for _ in range(2):
        deliver_after(minutes=3)
    assert server.recipients == [ANN, BOB] * 2
    assert BOB not in server.messages[0].as_string()
    client.force_login(world.admin)
    assert f"for {GONE} (SMTP 550). The others have it." in client.get("/deliveries/").text

    server.unknown_addresses = set()
    deliver_after(minutes=20)
    assert server.recipients[4:] == [GONE]
    assert not Delivery.objects.exclude(state="delivered").exists()


def test_a_channels_only_address_is_named_too(world, mail_to):
    mail_to(f"to={GONE}")
    world.refund()
    deliver_due()
    assert Delivery.objects.get().problem.endswith(f"for {GONE} (SMTP 550).")


def test_a_refused_address_lifts_no_limit_on_a_flood_and_stays_out_of_the_log(
    world, server, mail_to
):
    mail_to(f"to={GONE},{ANN}", more='digest_after = 1\ngive_up_after = "1h"')
    for _ in range(3):
        world.refund()
        deliver_due()
    assert server.recipients == [ANN]

    deliver_after(hours=1)
    assert server.recipients == [ANN] * 2
    problems = [event.detail["problem"] for event in Event.objects.filter(type="delivery.given_up")]
    assert len(problems) == 3
    assert GONE not in str(problems)


@pytest.mark.parametrize(
    ("wrong", "cause"), [("password", "sign-in (SMTP 535)"), ("certificate", "not trusted")]
)
def test_no_notification_goes_out_until_the_session_is_right(
    world, server, mail_to, monkeypatch, wrong, cause
):
    mail_to(f"to={ANN}", **({"password": "hunter22"} if wrong == "password" else {}))
    world.refund()
    with monkeypatch.context() as patch:
        if wrong == "certificate":
            patch.delenv("SSL_CERT_FILE")
        deliver_due()
    assert not server.messages
    assert cause in Delivery.objects.get().problem

    mail_to(f"to={ANN}")
    deliver_after(minutes=1)
    assert server.recipients == [ANN]


def test_a_document_reaches_one_customer_once_and_fails_for_a_refused_one(
    world, server, monkeypatch, tmp_path
):
    (tmp_path / "public").mkdir()
    (tmp_path / "public/terms.txt").write_text("Terms")
    monkeypatch.setenv("SMTP_URL", f"smtp://shop:p%2Fssword@127.0.0.1:{server.port}")
    world.configure(
        f'[connectors.files]\nkind = "documents"\nfolder = "{tmp_path}"\n'
        'smtp_url_env = "SMTP_URL"\nsender = "help@example.com"\n'
        '[tools.send_document]\nconnector = "files"\n'
    )
    _, _, minter = world.add_agent("shop-bot", ["send_document"], per_customer=True)

    def send_to(address):
        token, _ = mint(minter, customer=f"cus_{address[:3]}", email=address)
        action = world.stage("send_document", caller=authenticate(token), path="public/terms.txt")
        return world.run_when_due(world.run(world.approve(action)))

    refused, sent = send_to(GONE), send_to(ANN)

    assert (refused.state, sent.state) == ("failed", "succeeded")
    assert "SMTP 550" in refused.error["message"]
    assert server.recipients == [ANN]
    [attachment] = server.messages[0].iter_attachments()
    assert attachment.get_payload(decode=True) == b"Terms"
