"""The names under which the built-in tools, and providers that follow them, give ids."""

# The arguments, facts and result fields that name a payment, and a part of one.
PAYMENT_FIELD = "transaction_id"
PART_FIELD = "chargeback_id"
# In the results of built-in reads.
RESULT_IDS = ("id", PAYMENT_FIELD, PART_FIELD, "payout_id", "source_id", "path")


def when_missing(target: str | None) -> tuple[str, str]:
    """The error code and the noun for a target that does not exist."""
    return (
        ("unknown_payment", "payment") if target == PAYMENT_FIELD else ("unknown_target", "record")
    )
