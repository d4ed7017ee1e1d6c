"""A payment's refunds: those that the provider listed, and those of ours that it had not yet."""

from dataclasses import dataclass
from functools import cached_property

from django.utils import timezone

from approvals.models import Action
from approvals.tools.refunds import RefundFacts
from approvals.values.money import Money
from approvals.values.states import State


@dataclass
class Balance:
    """The payment, split into what went back before, this refund, and the rest."""

    action: Action
    facts: RefundFacts
    siblings: list[Action]

    @cached_property
    def _unlisted(self) -> list[Action]:
        ids = {refund.action_id for refund in self.facts.paid_out}
        references = {refund.reference for refund in self.facts.paid_out if refund.reference}
        return [s for s in self.siblings if s.id not in ids and s.reference not in references]

    @cached_property
    def paid_since(self) -> list[Action]:
        """What we paid after the facts were read, and before this one had its turn."""
        turn = self.action.first_sent_at or self.action.finished_at or timezone.now()
        paid = [other for other in self._unlisted if other.state == State.SUCCEEDED]
        return [other for other in paid if other.finished_at and other.finished_at <= turn]

    @cached_property
    def amounts(self) -> dict[str, Money]:
        action, paid, this = self.action, self.facts.amount_paid, self.action.amount or 0
        before = sum(other.amount or 0 for other in self.paid_since) + sum(
            refund.amount
            for refund in self.facts.paid_out
            if refund.action_id != action.id and refund.reference != action.reference
        )
        held = sum(other.amount or 0 for other in self._unlisted if other.is_open)
        amounts = {
            "paid": paid,
            "refunded": before,
            "refunded_after": before + this,
            "left": paid - before,
            "left_after": paid - before - this,
            "also_open": held if action.is_open else 0,
        }
        return {name: Money.of(amount, action.currency) for name, amount in amounts.items()}

    @property
    def before_share(self) -> str:
        return self._share(self.amounts["refunded"].amount)

    @property
    def this_share(self) -> str:
        return self._share(self.action.amount or 0)

    def _share(self, amount: int) -> str:
        return f"{100 * amount / (self.facts.amount_paid or 1):.2f}%"
