"""The web server behind real nginx, with the configuration in deploy/."""

import json
import re
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from django.core.management import load_command_class

from console.stack import ports
from tests.factories import PASSWORD
from tests.harness import programs

DEPLOY = Path(__file__).parents[3] / "deploy"
HOST = "secondkey.test"
MAIN = """
user {user} {group}; daemon off; master_process off; pid {home}/pid; events {{}}
http {{
    access_log off;
    client_body_temp_path {home}/t; proxy_temp_path {home}/t; fastcgi_temp_path {home}/t;
    uwsgi_temp_path {home}/t; scgi_temp_path {home}/t;
    {server}
}}
"""


@pytest.fixture
def outside(web, tmp_path):
    """A client that comes to https://secondkey.test:PORT, and checks its certificate."""
    port = ports.reserve()
    origin = f"https://{HOST}:{port}"
    web.start(SECONDKEY_PUBLIC_URL=origin)
    certify = (
        f"req -x509 -newkey rsa:2048 -noenc -subj /CN={HOST} -addext subjectAltName=DNS:{HOST}"
    )
    subprocess.run(
        [programs.openssl(), *certify.split(), "-keyout", "key.pem", "-out", "certificate.pem"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    server = (
        (DEPLOY / "nginx.conf")
        .read_text()
        .replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("/etc/nginx/tls", str(tmp_path))
        .replace("http://web:8000", web.url)
    )
    (tmp_path / "nginx.conf").write_text(
        MAIN.format(home=tmp_path, server=server, user=tmp_path.owner(), group=tmp_path.group())
    )

    class ToLoopback(httpx.HTTPTransport):
        def handle_request(self, request):
            assert (request.url.scheme, request.url.host) == ("https", HOST)
            resolved = httpx.Request(
                request.method,
                request.url.copy_with(host="127.0.0.1"),
                headers=request.headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": HOST},
            )
            return super().handle_request(resolved)

    trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
    transport = ToLoopback(verify=trust, retries=8)
    nginx = subprocess.Popen([programs.nginx(), "-e", "stderr", "-c", tmp_path / "nginx.conf"])
    try:
        with httpx.Client(
            base_url=origin, headers={"Origin": origin}, transport=transport, timeout=60
        ) as client:
            yield client
    finally:
        nginx.terminate()
        nginx.wait()


def hidden_fields(page):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))


def test_an_agent_stages_and_a_person_approves_through_a_tls_proxy(world, outside, web):
    agent = {"Authorization": f"Bearer {world.key}", "Idempotency-Key": "one"}
    refund = {"transaction_id": world.payment(), "amount": 2550, "currency": "USD"}
    staged = outside.post(
        "/api/v1/actions",
        headers=agent | {"X-Forwarded-For": "192.0.2.1"},
        json={
            "tool": "refund_payment",
            "arguments": {**refund, "reason": "duplicate"},
            "case": {"summary": "Charged twice."},
        },
    )
    assert staged.status_code == 201
    page = f"/actions/{staged.json()['id']}/"

    login = outside.get(page, follow_redirects=True)
    assert "max-age=31536000" in login.headers["Strict-Transport-Security"]
    credentials = {**hidden_fields(login), "login": "analyst", "password": PASSWORD}
    review = outside.post(login.url, data=credentials, follow_redirects=True)
    assert review.url.path == page
    assert all(cookie.secure for cookie in outside.cookies.jar)
    assert outside.get(re.search(r'"(/static/[^"]+\.css[^"]*)"', review.text)[1]).status_code == 200

    form = next(f for f in review.text.split("<form") if 'value="approve"' in f)
    address = re.search(r'action="([^"]+)"', form)[1]
    decision = {**hidden_fields(httpx.Response(200, text=form)), "decision": "approve"}
    elsewhere = outside.post(address, data=decision, headers={"Origin": "https://other.test"})
    assert elsewhere.status_code == 403
    outside.post(address, data=decision)
    assert outside.get(f"/api/v1{page.rstrip('/')}", headers=agent).json()["state"] == "approved"

    tools = outside.post(
        "/mcp",
        headers=agent | {"Accept": "application/json, text/event-stream"},
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
    )
    assert "refund_payment" in {tool["name"] for tool in tools.json()["result"]["tools"]}

    [line] = [line for line in web.output.splitlines() if staged.headers["X-Request-ID"] in line]
    assert json.loads(line)["client"] == "127.0.0.1"  # what the proxy saw, not what it was told

    plain = httpx.get(f"{web.url}/accounts/login/")
    assert plain.headers["Location"] == f"{outside.base_url}/accounts/login/"


def test_the_compose_file_is_valid_and_its_commands_exist(tmp_path):
    names = ("POSTGRES_PASSWORD", "SECONDKEY_PUBLIC_URL", "SECONDKEY_SECRET_KEY")
    (tmp_path / ".env").write_text("".join(f"{n}=x\n" for n in (*names, "SECONDKEY_SIGNING_KEY")))
    files = ["--file", DEPLOY / "compose.yaml", "--project-directory", tmp_path]
    described = subprocess.check_output([programs.compose(), *files, "config", "--format", "json"])
    services = json.loads(described)["services"]
    ours = [service["command"] for service in services.values() if "build" in service]
    assert len(ours) == 4
    for name, *options in ours:
        load_command_class("console", name).create_parser("secondkey", name).parse_args(options)
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
