"""Encrypted connections, against servers on loopback with a certificate made for the test."""

import ipaddress
import select
import socket
import socketserver
import ssl
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from approvals.connectors import transport
from approvals.connectors.documents.settings import DocumentsSettings
from approvals.connectors.http.settings import HttpSettings
from approvals.connectors.mcp.settings import McpSettings
from approvals.connectors.protocol import Call, NotSent
from approvals.connectors.registry import connect
from console.stack import ports
from tests.approvals.connectors.test_documents import Inbox
from tests.fakes.mcp import McpFake
from tests.fakes.office import OfficeFake

ARGUMENTS = {"transaction_id": "txn_1", "amount": 5, "currency": "USD"}
REFUND = Call("refund_payment", ARGUMENTS, action_id="act_1")


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, whose certificate this process trusts."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    period = now - timedelta(days=1), now + timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *period)
        .add_extension(hosts, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(private + certificate.public_bytes(pem))
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    for variable in ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(file)
    transport.trusted.cache_clear()
    yield context
    transport.trusted.cache_clear()


@pytest.fixture
def secure_office(tls):
    office = OfficeFake()
    office._server.socket = tls.wrap_socket(office._server.socket, server_side=True)
    office.url = office.url.replace("http", "https")
    office.add_payment("txn_1", 100, "USD")
    with office:
        yield office


def connector_to(office):
    return connect(HttpSettings(kind="http", base_url=office.url, secret_env="OFFICE_SECRET"))


def test_a_trusted_certificate_is_accepted(secure_office):
    assert connector_to(secure_office).execute(REFUND).status == "succeeded"


def test_an_untrusted_certificate_means_that_nothing_was_sent(secure_office, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(NotSent, match="CERTIFICATE_VERIFY_FAILED"):
        connector_to(secure_office).execute(REFUND)
    assert secure_office.executions == 0


def test_an_mcp_server_gets_a_write_only_if_its_certificate_is_trusted(tls, monkeypatch):
    shop = McpFake()
    shop._server.socket = tls.wrap_socket(shop._server.socket, server_side=True)
    settings = McpSettings(kind="mcp", url=shop.endpoint.replace("http", "https"))
    cancel = Call("cancel_order", {"order_id": shop.add_order("ord_1")})
    with shop, closing(settings.connect()) as trusting, closing(settings.connect()) as wary:
        assert trusting.execute(cancel).status == "succeeded"
        monkeypatch.delenv("SSL_CERT_FILE")
        transport.trusted.cache_clear()
        with pytest.raises(NotSent, match="CERTIFICATE_VERIFY_FAILED"):
            wary.execute(cancel)
    assert shop.executions == 1


def test_https_goes_through_the_proxy_in_the_environment(secure_office, monkeypatch):
    address, asked = secure_office._server.server_address, []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            asked.append(self.request.recv(4096).split()[:2])
            with socket.create_connection(address) as office:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.request: office, office: self.request}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.server_address[1]}")
        assert connector_to(secure_office).execute(REFUND).status == "succeeded"
    assert asked == [[b"CONNECT", b"127.0.0.1:%d" % address[1]]]


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_mail_signs_in_over_tls_and_a_wrong_password_sends_nothing(
    tls, tmp_path, monkeypatch, scheme
):
    (tmp_path / "public").mkdir()
    (tmp_path / "public/terms.txt").write_text("Terms")
    settings = DocumentsSettings(
        kind="documents", folder=str(tmp_path), smtp_url_env="SMTP_URL", sender="a@example.com"
    )

    def signs_in(server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"me@shop", b"p/ss"), handled=False)

    server = Controller(
        Inbox(),
        "127.0.0.1",
        ports.reserve(),
        ready_timeout=30,
        server_hostname="sink",
        authenticator=signs_in,
        auth_require_tls=scheme == "smtp",
        **{"tls_context" if scheme == "smtp" else "ssl_context": tls},
    )

    def send(password):
        monkeypatch.setenv("SMTP_URL", f"{scheme}://me%40shop:{password}@127.0.0.1:{server.port}")
        call = Call("send_document", {"path": "public/terms.txt"}, "cus_1", "a", "b@example.com")
        return connect(settings).execute(replace(call, pinned=connect(settings).check(call).pinned))

    server.start()
    try:
        with pytest.raises(NotSent, match="535"):
            send("wrong")
        assert send("p%2Fss").status == "succeeded"
    finally:
        server.stop()
    assert len(server.handler.envelopes) == 1
