"""`get_settlement_status`: a payment's way from the charge to the merchant's bank."""

from itertools import islice

from approvals.connectors.protocol import Call
from approvals.connectors.stripe.api import Api, Object, every, moment
from approvals.connectors.stripe.captures import release_entries
from approvals.connectors.stripe.ledger import is_in_payout
from approvals.connectors.stripe.units import from_stripe

MAX_PAYOUTS_SEARCHED = 10
# Automatic payouts are at least monthly.
PAYOUT_WITHIN_SECONDS = 35 * 86400
_PAYOUT_STATUSES = {"paid": "paid_out", "failed": "payout_failed", "canceled": "payout_failed"}


def settlement(api: Api, call: Call) -> Object:
    charge = api.payment_of(call)
    found = {"transaction_id": charge["id"], "customer": charge["customer"]}
    if not charge["balance_transaction"]:
        coming = charge["captured"] and charge["status"] != "failed"
        return {**found, "status": "pending" if coming else "not_captured"}
    entry = api.v1.balance_transactions.retrieve(charge["balance_transaction"]).to_dict()
    currency = entry["currency"].upper()
    entries = [entry, *release_entries(api, charge)]
    gross, fee = (sum(each[name] for each in entries) for name in ("amount", "fee"))
    found |= {
        "status": entry["status"],
        "currency": currency,
        "gross": from_stripe(gross, currency),
        "fee": from_stripe(fee, currency),
        "net": from_stripe(gross - fee, currency),
        "available_on": moment(entry["available_on"]),
    }
    if payout := _payout_of(api, entry):
        found |= {
            "status": _PAYOUT_STATUSES.get(payout["status"], "in_transit"),
            "payout_id": payout["id"],
            "payout_arrives_on": moment(payout["arrival_date"]),
        }
    elif entry["status"] == "available":
        found["note"] = "No automatic payout was found for it. Manual payouts name no payments."
    return found


def _payout_of(api: Api, entry: Object) -> Object | None:
    """A payment does not name its payout, so ask the payouts that came next."""
    arrival = {"gte": entry["available_on"], "lte": entry["available_on"] + PAYOUT_WITHIN_SECONDS}
    candidates = [
        payout
        for payout in every(api.v1.payouts.list, arrival_date=arrival)
        if payout["automatic"] and payout["currency"] == entry["currency"]
    ]
    for payout in islice(reversed(candidates), MAX_PAYOUTS_SEARCHED):
        if is_in_payout(api, entry, payout["id"]):
            return payout
    return None
