"""An open action holds its amount against what its target can give."""

from collections.abc import Iterable

from approvals.models import Action
from approvals.policy.duplicates import request_of
from approvals.tools.hooks import Balance, Hook
from approvals.values.errors import Invalid
from approvals.values.money import Money
from approvals.values.states import HOLDING


def left_of(balance: Balance, ours: Iterable[Action], besides: str = "") -> int:
    """Count each write once, though the provider's list and our rows overlap.

    Our rows are read under the target's lock and the list before it, so one of ours that has
    finished may be missing from the list. It still counts.
    """
    listed = [w for w in balance.taken if not besides or w.action_id != besides]
    ids = {write.action_id for write in listed}
    references = {write.reference for write in listed if write.reference}
    unlisted = [
        action.amount or 0
        for action in ours
        if action.state in HOLDING and action.id not in ids and action.reference not in references
    ]
    return max(0, balance.total - sum(write.amount for write in listed) - sum(unlisted))


def check_room(action: Action, hook: Hook, balance: Balance, others: Iterable[Action]) -> int:
    """Refuse an action that does not fit beside `others`. Gives what was left before it."""
    assert action.money is not None
    if balance.currency != action.currency:
        raise Invalid(
            "currency_mismatch",
            f"{hook.target_noun.capitalize()} {action.target} was made in {balance.currency[:8]}, "
            f"not {action.currency}. Ask for the {hook.noun} in that currency.",
        )
    for write in balance.taken:
        other = write.action_id or ""
        is_this_one = (other, write.amount) == (action.id, action.amount)
        if other and not is_this_one and request_of(other) == request_of(action.id):
            raise Invalid(
                "already_paid",
                f"The provider has already paid this request, as {other[:64]} for "
                f"{Money.of(write.amount, action.currency)}. Do not ask for it again.",
            )
    left = Money.of(left_of(balance, others, besides=action.id), action.currency)
    if action.money.amount > left.amount:
        raise hook.too_much(action.money, action.target, left)
    return left.amount
