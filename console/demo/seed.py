"""Fill the demo with people, agents and sample cases, and say how to get in."""

import json
import secrets
import shlex
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from approvals.access import agents, people, permits, tokens
from approvals.controls import configuration
from approvals.models import Agent, User
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from approvals.values.errors import Unauthenticated
from console.demo import history, waiting
from console.demo.desk import Desk
from console.demo.layout import Demo
from console.demo.office.ledger import Ledger

PEOPLE = {
    "analyst": "analyst",
    "analyst2": "analyst",
    "senior": "senior",
    "compliance": "compliance",
    "admin": "admin",
    "admin2": "admin",
}
_PAYMENTS = ["lookup_transaction", "check_refund_eligibility", "refund_payment"]
_LEDGER = ["get_settlement_status", "search_ledger_entries", "summarize_chargeback"]
_CHARGEBACKS = ["accept_chargeback", "submit_chargeback_evidence"]
GRANTS = {
    "support-bot": [*_PAYMENTS, *_LEDGER, "tag_transaction", "find_documents"],
    "billing-bot": [*_PAYMENTS, *_LEDGER, *_CHARGEBACKS, "tag_transaction"],
    "sales-bot": [
        "get_opportunity",
        "add_opportunity_note",
        "update_opportunity_stage",
        "post_sales_message",
    ],
    "shop-assistant": [*_PAYMENTS, "get_my_orders", "find_documents", "send_document"],
}
PER_CUSTOMER = "shop-assistant"
OWNERS = {"sales-bot": "senior"}
# Who can try connecting their own MCP client.
PERMITS = {"support-bot": "analyst2"}
# So large that the printed line can be pasted thousands of times.
PRACTICE_ORDER = (1099, "wholesale stationery", "USD 25000.00")


class SignIn(NamedTuple):
    username: str
    role: str
    password: str


@dataclass(frozen=True)
class Welcome:
    url: str
    sign_ins: list[SignIn]
    agent_key: str
    per_customer_key: str

    @property
    def curl(self) -> str:
        body = {
            "tool": "refund_payment",
            "arguments": {
                "transaction_id": f"txn_sample_{PRACTICE_ORDER[0]}",
                "amount": 250,
                "currency": "USD",
                "reason": "requested_by_customer",
            },
            "case": {
                "summary": "One notebook arrived torn.",
                "evidence": [{"label": "Ticket 881", "url": "https://help.example.com/881"}],
            },
        }
        return (
            f"curl {self.url}/api/v1/actions -H 'Authorization: Bearer {self.agent_key}'"
            ' -H "Idempotency-Key: demo-$(date +%s)-$RANDOM"'
            f" -H 'Content-Type: application/json' -d {shlex.quote(json.dumps(body))}"
        )

    def __str__(self) -> str:
        return "\n".join(
            [
                f"Sign in at {self.url}",
                "",
                f"  {'User':<12}{'Role':<12}Password",
                *(f"  {name:<12}{role:<12}{password}" for name, role, password in self.sign_ins),
                "",
                f"Agent key (support-bot):           {self.agent_key}",
                f"Key that mints customer tokens:    {self.per_customer_key}",
                "",
                "Stage a refund, and watch it arrive in the queue:",
                "",
                f"  {self.curl}",
            ]
        )


def seed(demo: Demo, public_url: str) -> Welcome:
    """The office must be listening. A second run adds nothing and prints the same."""
    text = configuration.read_file(demo.config_file)
    if not configuration.was_replaced(text):
        configuration.apply(text, by=SHELL, file_name=demo.config_file.name)
    password = demo.kept("password", lambda: f"demo-{secrets.token_hex(4)}")
    for name, role in PEOPLE.items():
        if not User.objects.filter(username=name).exists():
            people.add_person(name, roles=[role], password=password, by=None)
    keys = {name: _key_of(demo, name) for name in GRANTS}
    demo.kept("seeded", lambda: _play(demo, keys))
    sign_ins = [SignIn(name, role, password) for name, role in PEOPLE.items()]
    return Welcome(public_url.rstrip("/"), sign_ins, keys["support-bot"], keys[PER_CUSTOMER])


def _key_of(demo: Demo, name: str) -> str:
    """A key that still works, whatever was tried out in the console since the last start."""
    agent = Agent.objects.filter(name=name).first()

    def issue() -> str:
        if agent:
            return agents.rotate_key(name, overlap=timedelta(days=365), by=None)
        _, key = agents.create_agent(
            name,
            grants=GRANTS[name],
            owner=User.objects.filter(username=OWNERS.get(name, "")).first(),
            per_customer=name == PER_CUSTOMER,
            by=None,
        )
        for person in User.objects.filter(username=PERMITS.get(name, ""), is_active=True):
            permits.give(name, person.username, by=None)
        return key

    if agent and agent.revoked_at:
        return "(this agent was revoked)"
    try:
        tokens.authenticate(demo.kept(name, issue))
    except Unauthenticated:
        demo.forget(name)
    return demo.kept(name, issue)


def _play(demo: Demo, keys: dict[str, str]) -> str:
    with closing(Ledger(str(demo.ledger_file))) as ledger:
        desk = Desk(ledger, {name: tokens.authenticate(key) for name, key in keys.items()})
        desk.payment(*PRACTICE_ORDER)
        for story in (*history.STORIES, *waiting.STORIES):
            # A story that Ctrl-C cut short is left as it is: its decisions cannot be made twice.
            started = demo.folder / "stories" / story.__name__
            if not started.exists():
                started.parent.mkdir(exist_ok=True)
                started.touch()
                story(desk)
    reconcile(by=SHELL)
    return "yes"
