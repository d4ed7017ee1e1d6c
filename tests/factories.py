"""A small, working install for tests: two providers, an agent, and a person in each role."""

import base64
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache
from itertools import count

from django.contrib.auth.hashers import make_password
from django.db import connection, transaction
from django.db.models import F

SECRETS = {
    "OFFICE_SECRET": "whsec_" + base64.b64encode(b"office secret, for tests only").decode(),
    "STRIPE_API_KEY": "sk_test_" + "forthefakeonly0000",
    "STRIPE_WEBHOOK_SECRET": "whsec_" + "forthefakeonly0000",
}
PASSWORD = "correct horse battery"

PAYMENT_TOOLS = (
    *("refund_payment", "tag_transaction", "accept_chargeback", "submit_chargeback_evidence"),
    *("lookup_transaction", "get_settlement_status", "search_ledger_entries"),
    *("summarize_chargeback", "check_refund_eligibility", "get_my_orders"),
)
ROUTES = '{ txn_ = "office", ch_ = "stripe", pi_ = "stripe", dp_ = "stripe" }'
CONNECTORS = """
version = 1

[connectors.office]
kind = "http"
base_url = "{office}"
secret_env = "OFFICE_SECRET"
timeout = "{timeout}"
{window}

[connectors.stripe]
kind = "stripe"
base_url = "{stripe}"
api_key_env = "STRIPE_API_KEY"
webhook_secret_env = "STRIPE_WEBHOOK_SECRET"
timeout = "{timeout}"
"""


@cache
def _password_hash():
    return make_password(PASSWORD)


class World:
    # Imports are inside the methods because SECRETS is read before Django is set up.

    def __init__(self, office, stripe):
        self.office, self.stripe = office, stripe
        self._numbers = count(1)
        self.configure()
        self.analyst = self.person("analyst", "analyst")
        self.analyst2 = self.person("analyst2", "analyst")
        self.senior = self.person("senior", "senior")
        self.compliance = self.person("compliance", "compliance")
        self.admin = self.person("admin", "admin")
        self.agent, self.key, self.caller = self.add_agent("support-bot")

    def config_text(self, extra="", *, timeout="10s", window="24h"):
        connectors = CONNECTORS.format(
            office=self.office.url,
            stripe=self.stripe.url,
            timeout=timeout,
            window=f'idempotency_window = "{window}"' if window else "",
        )
        tools = "".join(f"\n[tools.{name}]\nconnector = {ROUTES}\n" for name in PAYMENT_TOOLS)
        return f"{connectors}{tools}\n{extra}"

    def configure(self, extra="", **options):
        """Apply the base configuration plus `extra`. Options: timeout, and the office's window."""
        from approvals.controls import configuration
        from approvals.values.actors import SHELL

        text = self.config_text(extra, **options)
        return configuration.apply(text, by=SHELL, file_name="secondkey.toml")

    def rename_office(self):
        from approvals.controls import configuration
        from approvals.values.actors import SHELL

        text = self.config_text().replace("connectors.office", "connectors.shop")
        configuration.apply(text.replace('"office"', '"shop"'), by=SHELL)

    def person(self, name, *roles):
        from approvals.access.people import add_person

        person = add_person(name, roles=roles, password=None, by=None)
        person.password = _password_hash()
        person.save(update_fields=["password"])
        return person

    def add_agent(self, name, grants=PAYMENT_TOOLS, *, by=None, **options):
        from approvals.access.agents import create_agent
        from approvals.access.tokens import authenticate

        agent, key = create_agent(name, grants=grants, by=by, **options)
        return agent, key, authenticate(key)

    def grant(self, *tools):
        from approvals.access.agents import update_agent
        from approvals.access.tokens import authenticate

        grants = [*self.agent.grants, *tools]
        self.agent = update_agent(self.agent.name, grants=grants, owner=self.agent.owner, by=None)
        self.caller = authenticate(self.key)

    def payment(self, amount=10000, currency="USD", customer=None, *, at=None, **more):
        """A payment at the office, or `at=world.stripe`. By default its customer is new."""
        at, number = at or self.office, next(self._numbers)
        id = f"{'ch' if at is self.stripe else 'txn'}_{number:06}"
        at.add_payment(id, amount, currency, customer or f"cus_{number:06}", **more)
        return id

    def stage(self, tool, *, caller=None, key=None, case=None, **arguments):
        from approvals.lifecycle.asking.staging import stage

        action, _ = stage(
            caller or self.caller,
            idempotency_key=key or f"key-{next(self._numbers)}",
            tool=tool,
            arguments=arguments,
            case={"summary": "The parcel arrived broken.", **(case or {})},
        )
        return action

    def refund(
        self,
        payment_id=None,
        amount=2550,
        currency="USD",
        *,
        reason="requested_by_customer",
        caller=None,
        key=None,
        **case,
    ):
        return self.stage(
            "refund_payment",
            caller=caller,
            key=key,
            case=case,
            transaction_id=payment_id or self.payment(max(10000, amount), currency),
            amount=amount,
            currency=currency,
            reason=reason,
        )

    def approve(self, action, by=None, **options):
        from approvals.lifecycle.deciding.approving import approve

        return approve(action.id, by=by or self.analyst, digest=action.digest, **options)

    def reject(self, action, by=None, reason="The goods were not returned.", **options):
        from approvals.lifecycle.deciding.decisions import reject

        return reject(
            action.id, by=by or self.analyst, digest=action.digest, reason=reason, **options
        )

    def fresh(self, action):
        from approvals.models import Action

        return Action.objects.select_related("personal").get(id=action.id)

    def run(self, action):
        """Do here what a worker would do for it now."""
        from approvals.lifecycle.sending.execution import run

        run(action.id)
        return self.fresh(action)

    def run_when_due(self, action):
        """Skip ahead to its next retry, look-up or lease end, and run it."""
        from django.db.models.functions import Now

        from approvals.models import Action

        Action.objects.filter(id=action.id, due_at__isnull=False).update(due_at=Now())
        return self.run(action)

    def paid_refund(self, payment_id=None, amount=2550, currency="USD", **case):
        action = self.refund(payment_id, amount, currency, **case)
        return self.run(self.approve(action, reason="Checked." if action.warnings else ""))

    def pass_time(self, **length):
        """Move every stored moment back, as if that long had passed."""
        import pgtrigger

        from approvals.audit import working_rows
        from approvals.models import Action, Approval

        by = timedelta(**length)
        # Events cannot move with their rows. conftest.py puts this back after each test.
        working_rows.MAX_CLOCK_GAP += by
        with (
            transaction.atomic(),
            pgtrigger.ignore(
                "approvals.Action:payload_is_fixed",
                "approvals.Approval:only_voided",
                "approvals.Approval:stays_void",
            ),
        ):
            for model in (Action, Approval):
                moments = [
                    field.name
                    for field in model._meta.fields
                    if field.get_internal_type() == "DateTimeField"
                ]
                model.objects.update(**{name: F(name) - by for name in moments})

    def in_thread(self, function, *arguments, **options):
        """Call it on a database connection of its own, as another process would."""

        def call():
            try:
                return function(*arguments, **options)
            finally:
                connection.close()

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(call).result()

    def events(self, action):
        from approvals.models import Event

        return list(Event.objects.filter(action_id=action.id).order_by("id"))

    def story(self, action):
        return [event.type.removeprefix("action.") for event in self.events(action)]
