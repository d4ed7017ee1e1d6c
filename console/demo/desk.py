"""Plays the agents and the reviewers of the sample cases, through the real service layer."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from random import Random
from typing import Any

from approvals.access import tokens
from approvals.agents.reads import ask_connector, read
from approvals.agents.transcripts import put_transcript
from approvals.config.active import active
from approvals.lifecycle.asking import staging
from approvals.lifecycle.deciding import approving, decisions
from approvals.lifecycle.sending import execution
from approvals.models import Action, User
from approvals.policy.menu import Caller
from approvals.values.money import Money
from approvals.values.states import State
from approvals.values.ties import Ties
from console.demo.clock import Clock
from console.demo.office.ledger import Ledger, stamp
from console.demo.warehouse.records import Records

METHODS = ("Visa 4242", "Mastercard 4444", "Amex 0005", "Visa 1881")
SECONDS_FOR_A_WORKER = 60


@dataclass
class Desk:
    ledger: Ledger
    warehouse: Records
    callers: dict[str, Caller]
    clock: Clock
    # Seeded, so that every demo tells the same stories.
    dice: Random = field(default_factory=lambda: Random(13))
    # By ticket. Only a ticket with a conversation is a thread.
    threads: dict[int | None, str] = field(default_factory=dict)

    def pause(self, least: float, most: float) -> None:
        """Let some minutes pass."""
        self.clock.skip(timedelta(minutes=self.dice.uniform(least, most)))

    def payment(
        self, order: int, goods: str, paid: str, *, customer: int | None = None, **more: Any
    ) -> str:
        """`paid` is such as "GBP 25.50"."""
        id, money = f"txn_sample_{order}", price(paid)
        if not self.ledger.get("payments", id):
            age = timedelta(days=3 + order % 19, minutes=order * 37 % 600)
            self.ledger.add(
                "payments",
                id,
                customer=f"cus_sample_{customer or order % 100}",
                amount=money.amount,
                currency=money.currency,
                description=f"Sample order {order}: {goods}",
                method=METHODS[order % len(METHODS)],
                fee=money.amount * 2 // 100,
                payout_id="po_sample_1" if age.days > 10 else None,
                created_at=stamp(self.clock.now() - age),
                **more,
            )
        return id

    def chargeback(self, payment: str, reason: str) -> str:
        id, paid = payment.replace("txn_", "cb_"), self.ledger.get("payments", payment)
        if paid and not self.ledger.get("chargebacks", id):
            self.ledger.add(
                "chargebacks",
                id,
                payment=payment,
                amount=paid["amount"],
                currency=paid["currency"],
                reason=reason,
                respond_by=stamp(self.clock.now() + timedelta(days=6)),
            )
        return id

    def opportunity(self, number: int, name: str, stage: str, worth: str) -> str:
        id, money = f"opp_sample_{number}", price(worth)
        if not self.ledger.get("opportunities", id):
            self.ledger.add(
                "opportunities",
                id,
                name=name,
                stage=stage,
                amount=money.amount,
                currency=money.currency,
                contact=f"buyer{number}@example.com",
            )
        return id

    def token(self, customer: int) -> Caller:
        token, _ = tokens.mint(
            self.callers["shop-assistant"],
            customer=f"cus_sample_{customer}",
            email=f"customer{customer}@example.com",
        )
        return tokens.authenticate(token)

    def read(self, agent: str | Caller, tool: str, **arguments: Any) -> None:
        read(active(), self._caller(agent), tool, arguments, source=ask_connector)

    def converse(self, agent: str, ticket: int, *turns: str) -> None:
        """The customer speaks first, and then each in turn."""
        messages = [
            {"role": "assistant" if number % 2 else "user", "text": text}
            for number, text in enumerate(turns)
        ]
        self.threads[ticket] = f"sample-ticket-{ticket}"
        put_transcript(self.callers[agent], self.threads[ticket], messages)

    def stage(
        self,
        agent: str | Caller,
        tool: str,
        arguments: dict[str, Any],
        summary: str,
        *,
        ticket: int | None = None,
        claims: dict[str, Any] | None = None,
        key: str = "",
    ) -> Action:
        link = {"label": f"Ticket {ticket}", "url": f"https://help.example.com/tickets/{ticket}"}
        action, _ = staging.stage(
            self._caller(agent),
            idempotency_key=f"sample-{tool}-{next(iter(arguments.values()))}{key}",
            tool=tool,
            arguments=arguments,
            case={"summary": summary, "evidence": [link] if ticket else [], "claims": claims or {}},
            ties=Ties(thread=self.threads.get(ticket)),
        )
        return self.run(action)

    def refund(
        self,
        payment: str,
        amount: str,
        summary: str,
        *,
        agent: str | Caller = "support-bot",
        reason: str = "requested_by_customer",
        **case: Any,
    ) -> Action:
        self.read(agent, "lookup_transaction", transaction_id=payment)
        money = price(amount)
        arguments = {
            "transaction_id": payment,
            "amount": money.amount,
            "currency": money.currency,
            "reason": reason,
        }
        case.setdefault("ticket", int(payment.rpartition("_")[2]) + 7000)
        return self.stage(agent, "refund_payment", arguments, summary, **case)

    def approve(self, action: Action, *names: str, reason: str = "") -> Action:
        money = action.money
        for name in names:
            self.pause(0.4, 2)
            action = approving.approve(
                action.id,
                by=person(name),
                digest=action.digest,
                reason=reason,
                typed_amount=str(money.major) if money and "amount" in action.confirm else "",
            )
        return self.run(action)

    def reject(self, action: Action, name: str, code: str, reason: str) -> Action:
        self.pause(1, 3)
        return decisions.reject(
            action.id, by=person(name), digest=action.digest, code=code, reason=reason
        )

    def run(self, action: Action) -> Action:
        """Do what a worker would, unless one is there first."""
        if action.state != State.APPROVED or action.hold:
            return action
        execution.run(action.id)
        give_up = time.monotonic() + SECONDS_FOR_A_WORKER
        action.refresh_from_db()
        while action.state == State.EXECUTING and time.monotonic() < give_up:
            time.sleep(0.05)
            action.refresh_from_db()
        self.date_refunds()
        return action

    def date_refunds(self) -> None:
        """The office goes by the real clock, so it dates a refund of last week as today's."""
        now = stamp(self.clock.now())
        self.ledger.rows("UPDATE refunds SET created_at = ? WHERE created_at > ?", now, now)

    def _caller(self, agent: str | Caller) -> Caller:
        return self.callers[agent] if isinstance(agent, str) else agent


Story = Callable[[Desk], None]


def person(name: str) -> User:
    return User.objects.get(username=name)


def price(text: str) -> Money:
    currency, amount = text.split()
    return Money.parse(amount, currency)
