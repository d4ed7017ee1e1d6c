"""An open refund holds its amount against its payment."""

from collections.abc import Iterable, Mapping
from typing import Any

from approvals.connectors.protocol import Checked
from approvals.errors import Invalid
from approvals.lifecycle.assessment import at_one_provider
from approvals.models import Action
from approvals.money import Money
from approvals.policy.duplicates import request_of
from approvals.states import HOLDING
from approvals.tools.definition import Tool
from approvals.tools.refund_facts import RefundFacts


def refundable(tool: Tool, connector: str, checked: Checked) -> int:
    ours = Action.objects.filter(tool=tool.name, target=checked.target)
    return left_of(checked.facts, at_one_provider(ours, tool, connector, checked.customer))


def left_of(facts: Mapping[str, Any], ours: Iterable[Action], besides: str = "") -> int:
    """Count each refund once, though the provider's list and our rows overlap.

    Our rows are read under the payment's lock and the list before it, so one of ours that has
    finished may be missing from the list. It still counts.
    """
    payment = RefundFacts.model_validate(facts)
    listed = [r for r in payment.paid_out if not besides or r.action_id != besides]
    ids = {refund.action_id for refund in listed}
    references = {refund.reference for refund in listed if refund.reference}
    unlisted = [
        action.amount or 0
        for action in ours
        if action.state in HOLDING and action.id not in ids and action.reference not in references
    ]
    return max(0, payment.amount_paid - sum(refund.amount for refund in listed) - sum(unlisted))


def check_refund(action: Action, facts: Mapping[str, Any], others: Iterable[Action]) -> int:
    """Refuse a refund that does not fit beside `others`. Gives what was left before it."""
    payment = RefundFacts.model_validate(facts)
    if payment.currency != action.currency:
        raise Invalid(
            "currency_mismatch",
            f"Payment {action.target} was made in {payment.currency[:8]}, not {action.currency}. "
            "Ask for the refund in that currency.",
        )
    for refund in payment.paid_out:
        other = refund.action_id or ""
        is_this_one = (other, refund.amount) == (action.id, action.amount)
        if other and not is_this_one and request_of(other) == request_of(action.id):
            raise Invalid(
                "already_paid",
                f"The provider has already paid this request, as {other[:64]} for "
                f"{Money.of(refund.amount, action.currency)}. Do not ask for it again.",
            )
    left = left_of(facts, others, besides=action.id)
    if (action.amount or 0) > left:
        raise Invalid(
            "exceeds_refundable",
            f"{action.money} is more than can be refunded on {action.target}. After refunds that "
            f"are paid or open, {Money.of(left, action.currency)} is left ({left} in minor units).",
            refundable=left,
        )
    return left
