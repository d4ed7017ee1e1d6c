"""What was authorised and never captured.

A capture or cancellation made with an API version before 2025-03-31 released the rest as a refund,
and that object stays whichever version reads it. No money went back, so it is no refund to us.
"""

import stripe

from approvals.connectors.stripe.api import ACTION_KEY, Api, Object, metadata


def is_release(api: Api, charge: Object, refund: Object) -> bool:
    return not charge["captured"] or _release_entry(api, charge, refund) is not None


def true_refunds(api: Api, charge: Object) -> list[Object]:
    return [refund for refund in api.refunds_of(charge) if not is_release(api, charge, refund)]


def amount_refunded(api: Api, charge: Object) -> int:
    """In Stripe's units."""
    if not charge["captured"]:
        return 0
    return int(charge["amount_refunded"] - (_rest(charge) if release_entries(api, charge) else 0))


def release_entries(api: Api, charge: Object) -> list[Object]:
    """The balance transactions that took the uncaptured rest off the charge's own."""
    if not 0 < _rest(charge) <= charge["amount_refunded"]:
        return []
    entries = (_release_entry(api, charge, refund) for refund in api.refunds_of(charge))
    return [entry for entry in entries if entry]


def _release_entry(api: Api, charge: Object, refund: Object) -> Object | None:
    """A true refund can be for the same amount. Only the ledger tells the two apart."""
    entry_id = refund.get("balance_transaction")
    if refund["amount"] != _rest(charge) or metadata(refund, ACTION_KEY) or not entry_id:
        return None
    try:
        entry = api.v1.balance_transactions.retrieve(entry_id).to_dict()
    except stripe.PermissionError:
        # The key may not read the ledger. Counting it as a refund can only pay too little.
        return None
    return entry if entry["reporting_category"] == "partial_capture_reversal" else None


def _rest(charge: Object) -> int:
    return int(charge["amount"] - (charge["amount_captured"] or 0))
