"""What a rule's `confirm` asks of an approver, for one action or for a batch."""

from approvals.values.errors import Forbidden, Invalid
from approvals.values.money import Money


def require_typed(text: str, money: Money, *, missing: str, but: str) -> None:
    """`but` leads up to the right amount, in the message for a wrong one."""
    if not text.strip():
        raise Invalid("amount_required", missing)
    try:
        typed = Money.parse(text[:100], money.currency)
    except ValueError as error:
        raise Invalid("amount_mismatch", f"{error}.") from None
    if typed.amount != money.amount:
        raise Invalid("amount_mismatch", f"You typed {typed}, but {but} {money}.")


def require_second_factor(confirm: list[str], is_given: bool) -> None:
    if "second_factor" in confirm and not is_given:
        raise Forbidden("second_factor_required", "Confirm with your second factor to approve it.")
