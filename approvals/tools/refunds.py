"""All that is particular to `refund_payment`."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt, StringConstraints

from approvals.tools.hooks import Balance, Facts, Hook, ListedWrite
from approvals.values.errors import Invalid
from approvals.values.money import Money

FREQUENT_REFUNDS = 3
MILD_WARNINGS = frozenset({"frequent_refunds"})


class RefundFacts(BaseModel):
    """What a provider must say about a payment before any of it is refunded."""

    amount_paid: Annotated[StrictInt, Field(ge=0)]
    currency: Annotated[str, StringConstraints(to_upper=True)]
    disputed: bool = False
    refunds: list[ListedWrite]


class RefundHook(Hook):
    noun = "refund"
    target_noun = "payment"
    done_verb = "refunded"
    listing_fact = "refunds"
    reserves = True
    moving_facts = frozenset({"refunds", "amount_refunded", "refundable"})
    voiding_warnings = frozenset({"open_dispute"})
    mild_warnings = MILD_WARNINGS
    history_days = 30

    def balance(self, facts: Facts) -> Balance:
        payment = RefundFacts.model_validate(facts)
        return Balance(payment.currency, payment.amount_paid, payment.refunds)

    def too_much(self, asked: Money, target: str, left: Money) -> Invalid:
        return Invalid(
            "exceeds_refundable",
            f"{asked} is more than can be refunded on {target}. After refunds that are paid or "
            f"open, {left} is left ({left.amount} in minor units).",
            refundable=left.amount,
        )

    def warnings(self, arguments: Facts, facts: Facts) -> Iterator[tuple[str, str]]:
        if facts.get("disputed"):
            yield "open_dispute", "This payment is disputed. A refund could pay the customer twice."
        if arguments.get("reason") == "fraudulent":
            yield "blocks_card", "The reason is fraud. The provider may then block the card."

    def history_warnings(self, count: int) -> Iterator[tuple[str, str]]:
        if count >= FREQUENT_REFUNDS:
            lately = f"from the last {self.history_days} days"
            yield "frequent_refunds", f"This customer has {count} other refunds {lately}."

    def objection(self, approved: Facts, fresh: Facts) -> Invalid | None:
        if fresh.get("disputed") and not approved.get("disputed"):
            return Invalid("disputed", "The payment has been disputed since it was reviewed.")
        return None

    def kept_after_erasure(self, facts: Facts) -> dict[str, Any]:
        """Later refunds of the payment are still weighed against these amounts."""
        return RefundFacts.model_validate(facts).model_dump()
