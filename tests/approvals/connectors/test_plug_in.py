"""The kind in docs/connector-kinds.md, built and installed as another package."""

import hmac
import json
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import pytest

from approvals.config.active import active, parsed
from approvals.connectors import registry
from approvals.values.errors import Busy
from tests.fakes.provider import FakeProvider, drop, send
from tests.harness.isolation import CHECKOUT
from tests.harness.wheel import UV

PAGE = (CHECKOUT / "docs/connector-kinds.md").read_text("utf-8")
MODULE, PROJECT, CONFIG = re.findall(r"```(?:python|toml)\n(.*?)```", PAGE, re.DOTALL)
TOKEN = "for tests only"


class Cards(BaseHTTPRequestHandler):
    def do_GET(self):
        address, credits = urlsplit(self.path), self.server.fake.credits
        query = dict(parse_qsl(address.query))
        if address.path == "/cards":
            return send(self, 200, {"id": query["id"], "owner": "cus_1", "balance": 100})
        return send(self, 200, credits.get(query["key"]))

    def do_POST(self):
        credit = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.fake.credits[credit["key"]] = credit | {"status": "submitted"}
        if self.server.fake.arrive("execute"):
            return drop(self)
        return send(self, 200, {"status": "submitted"})


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    (source / "giftcards.py").write_text(MODULE)
    (source / "pyproject.toml").write_text(PROJECT)
    install = ["pip", "install", "--system-certs", "--python", sys.executable, "--target", target]
    subprocess.run([UV, "--quiet", *install, source], check=True)
    return target


@pytest.fixture
def cards(world, package, monkeypatch):
    monkeypatch.syspath_prepend(package)
    monkeypatch.setenv("CARDS_TOKEN", TOKEN)
    registry._installed.cache_clear()
    with FakeProvider(Cards) as fake:
        fake.credits = {}
        world.configure(CONFIG.replace("https://cards.example.com", fake.url))
        world.grant("credit_card")
        yield fake
    registry._installed.cache_clear()


def test_a_write_runs_through_it_and_its_providers_event_ends_it(world, cards, client):
    action = world.stage("credit_card", card_id="card_1", amount=1500)
    assert (str(action.money), action.customer_id) == ("$15.00", "cus_1")
    cards.fault("execute", "pay_then_drop")
    assert world.run(world.approve(action)).state == "unknown"

    cards.credits[action.id]["status"] = "succeeded"
    body = json.dumps({"key": action.id}).encode()

    def post(signature):
        address, headers = "/api/v1/providers/cards/events", {"Signature": signature}
        return client.post(address, body, "application/json", headers=headers).status_code

    assert post("wrong") == 400
    assert post(hmac.new(TOKEN.encode(), body, "sha256").hexdigest()) == 200
    assert world.run(action).state == "succeeded"
    assert (cards.executions, cards.credits[action.id]["amount"]) == (1, 1500)


def test_a_machine_without_the_package_says_so_and_serves_the_other_tools(world, cards, package):
    sys.path.remove(str(package))
    registry._installed.cache_clear()
    parsed.cache_clear()

    assert active().connectors["cards"].kind == "giftcards"
    with pytest.raises(Busy, match="connector kind giftcards"):
        world.stage("credit_card", card_id="card_1", amount=1500)
    assert world.paid_refund().state == "succeeded"
