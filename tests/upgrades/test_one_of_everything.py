"""From format 2 on, a set holds one of everything. Each still reads the same, and still works."""

import html

import httpx
import pyotp
import pytest

from console.stack import ports
from tests.factories import PASSWORD
from tests.faults.clients import form_with
from tests.harness.commands import Running, eventually
from tests.upgrades import sets
from tests.upgrades.visiting import Site, running_with

pytestmark = pytest.mark.parametrize(
    "stored", [name for name in sets.NAMES if name != "format-1"], indirect=True
)

# Advice in words, which a later version may put better.
REWORDED = ("next", "message")
# Who opens which page, and what was stored that it must show.
PAGES = [
    ("senior", "/actions/{asked}/", "Yes, on Monday.", "In its box?", "Waiting for the warehouse."),
    ("senior", "/actions/{follower}/", "It was lost at the depot.", "{half_approved}"),
    ("senior", "/actions/{waiting[mcp]}/", "what was not delivered", "The order is open"),
    ("senior", "/batches/", "{batches[finished]}", "{batches[stopped]}", "{batches[waiting]}"),
    ("senior", "/batches/{batches[finished]}/", "The outage of 3 March."),
    ("senior", "/controls/", "A sample pause."),
    ("senior", "/controls/teams/", "finance", "treasurer"),
    ("senior", "/controls/limits/", "treasurer", "$400.00"),
    ("senior", "/controls/budgets/", "Refunds of ten years"),
    ("senior", "/deliveries/", "bot", "ops-mail"),
    ("senior", "/reconciliation/?view=closed", "Paid at the till."),
    ("compliance", "/audit/erasure/", "Ticket 1", "Ticket 2"),
    ("compliance", "/audit/retention/", "Matter 7"),
    ("requester", "/ask/requests/{own_request}/", "The parcel arrived broken."),
    ("requester", "/ask/uploads/", "unconfirmed.csv", ">confirmed.csv"),
    ("admin", "/manage/people/", "federated", "left", "invited"),
    ("admin", "/manage/agents/support-bot/connections/", "analyst2", "chat.example.com"),
    ("admin", "/manage/configuration/upstreams/", "Cancel an order, and refund it."),
    ("admin", "/manage/configuration/proposals/{declined_proposal}/", "Far too many."),
    ("admin", "/manage/configuration/draft/text/", "max_count = 417"),
]


@pytest.fixture
def notes(stored, secondkey, new_folder):
    sets.leave_as_that_version_did(stored, new_folder)
    secondkey("migrate")
    return sets.read(stored, "notes.json")


def differences(then, now, at):
    """Later versions may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then.keys() - REWORDED:
            yield from differences(then[name], now.get(name, "(missing)"), f"{at}.{name}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for place, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{at}[{place}]")
    elif then != now:
        yield f"{at} was {then!r}, and is {now!r}"


def missing_from_pages(site, notes):
    for name, path, *texts in PAGES:
        page = site.person(name).open(path.format(**notes))
        for text in texts:
            if page.status != 200 or text.format(**notes) not in html.unescape(page.text):
                yield f"{path} ({page.status}) lacks {text}"


def assert_everyone_gets_in(site, notes):
    with httpx.Client(base_url=site.url, follow_redirects=True, timeout=60) as browser:
        page = browser.get("/accounts/login/")
        form = form_with('name="password"', page.text).hidden
        page = browser.post(page.url, data=form | {"login": "careful", "password": PASSWORD})
        form = form_with('name="code"', page.text).hidden
        page = browser.post(page.url, data=form | {"code": pyotp.TOTP(notes["totp_secret"]).now()})
        assert page.url.path == "/"

    assert httpx.get(f"{site.url}/accounts/link/?key={notes['invitation']}").status_code == 200

    refresh = {"grant_type": "refresh_token", **notes["oauth"]}
    token = httpx.post(f"{site.url}/oauth/token", data=refresh).json()["access_token"]
    menu = httpx.post(
        f"{site.url}/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
        headers={"Authorization": f"Bearer {token}", "Accept": "application/json"},
    )
    assert "credit_order" in {tool["name"] for tool in menu.json()["result"]["tools"]}


def test_it_reads_as_it_did_and_its_credentials_work(stored, notes, secondkey, offline, tmp_path):
    """No worker or scheduler runs, so nothing moves on meanwhile, however old the set is."""
    port, env = ports.reserve(), offline | {"SECONDKEY_PUBLIC_URL": notes["public_url"]}
    with Running("web", "--port", port, env=env, log=tmp_path / "log") as web:
        web.wait_for("Listening on")
        site = Site(port, notes["agent_key"])

        for path, then in sets.read(stored, "answers.json").items():
            assert list(differences(then, site.api(path).json(), path)) == []
        assert list(missing_from_pages(site, notes)) == []
        export = site.person("compliance").open(f"/audit/exports/{notes['export']}/")
        assert notes["half_approved"] in export.text
        assert_everyone_gets_in(site, notes)

        admin = site.person("admin2")
        page = admin.open(f"/manage/configuration/proposals/{notes['proposal']}/")
        admin.submit(form_with('value="agree"', page.text), answer="agree")

    assert "max_count = 300" in secondkey("config", "show")
    # It also compares the roll-ups with their rows.
    secondkey("audit", "check")


def test_what_was_waiting_is_carried_out(notes, secondkey, offline, new_folder, fakes, tmp_path):
    waiting, batch = notes["waiting"], notes["batches"]["waiting"]
    where = {"env": offline, "folder": new_folder, "scratch": tmp_path}
    configuration = secondkey("config", "show")
    with running_with(fakes, configuration, **where, agent_key=notes["agent_key"]) as site:
        for action_id in waiting.values():
            site.approve("senior", f"/actions/{action_id}/")
        site.approve("senior", f"/batches/{batch}/")
        assert site.person("analyst").open(f"/actions/{notes['covered']}/").status != 200
        site.approve("deputy", f"/actions/{notes['covered']}/")
        for action_id in (waiting["stripe"], waiting["mcp"], waiting["openapi"], notes["covered"]):
            assert site.outcome(action_id)["state"] == "succeeded"
        assert site.outcome(waiting["documents"], notes["customer_token"])["state"] == "succeeded"
        eventually(lambda: site.api(f"batches/{batch}").json()["done"])

        taker, by_hand = site.person("analyst"), f"/actions/{waiting['manual']}/"
        form = form_with('value="take"', taker.open(by_hand).text)
        assert taker.submit(form, work="take").status == 302
        form = form_with('name="reference"', taker.open(by_hand).text)
        taker.submit(form, work="done", reference="BANK-2")
        assert site.outcome(waiting["manual"])["result"]["reference"] == "BANK-2"

        assert site.api(f"actions/{notes['follower']}").json()["state"] == "approved"
        first = site.api(f"actions/{notes['half_approved']}").json()["arguments"]
        fakes.office.add_payment(first["transaction_id"], 10000, "USD", "cus_open")
        site.approve("senior", f"/actions/{notes['half_approved']}/")
        assert site.outcome(notes["follower"])["state"] == "succeeded"

    assert sorted(
        (call.arguments["order_id"], call.arguments["amount"]) for call in fakes.shop.ledger
    ) == [
        *[("ord_covered", 6000), ("ord_follower", 500)],
        *[("ord_row_1", 100), ("ord_row_2", 100), ("ord_waiting", 2550)],
    ]
    assert [(it["action_id"], it["amount"]) for it in fakes.stripe.refunds] == [
        (waiting["stripe"], 2550)
    ]
    assert fakes.till.refunded("sale_waiting") == 2550
    assert fakes.mailbox.recipients.count("zoe@example.com") == 1
    secondkey("audit", "check")
