"""The read tools at Stripe."""

from collections.abc import Callable
from itertools import islice

import stripe

from approvals.connectors.paging import rows_asked
from approvals.connectors.protocol import Call
from approvals.connectors.stripe.api import (
    Api,
    Object,
    every,
    is_held,
    metadata,
    moment,
    payment_method,
    refund_status,
)
from approvals.connectors.stripe.ledger import search_entries
from approvals.connectors.stripe.units import from_stripe

MOST_PAYOUTS_SEARCHED = 10
# Automatic payouts are at least monthly.
PAYOUT_WITHIN_SECONDS = 35 * 86400
_PAYOUT_STATUSES = {"paid": "paid_out", "failed": "payout_failed", "canceled": "payout_failed"}


def _order(charge: Object) -> Object:
    uncaptured = charge["status"] == "succeeded" and not charge["captured"]
    return {
        "transaction_id": charge["id"],
        "description": charge["description"],
        "amount": from_stripe(charge["amount_captured"] or charge["amount"], charge["currency"]),
        "currency": charge["currency"].upper(),
        "status": "uncaptured" if uncaptured else charge["status"],
        "amount_refunded": from_stripe(charge["amount_refunded"], charge["currency"]),
        "created_at": moment(charge["created"]),
    }


def _transaction(api: Api, call: Call) -> Object:
    charge = api.payment_of(call)
    disputes = sorted(api.disputes_of(charge), key=is_held)
    found = {
        **_order(charge),
        "customer": charge["customer"],
        "disputed": any(map(is_held, disputes)),
        "chargeback_id": disputes[-1]["id"] if disputes else None,
        "payment_method": payment_method(charge),
        "tag": metadata(charge, "tag"),
    }
    if "refunds" in call.arguments.get("fields", ()):
        found["refunds"] = [
            {
                "reference": refund["id"],
                "amount": from_stripe(refund["amount"], refund["currency"]),
                "status": refund_status(refund),
                "created_at": moment(refund["created"]),
            }
            for refund in api.refunds_of(charge)
        ]
    return found


def _settlement(api: Api, call: Call) -> Object:
    charge = api.payment_of(call)
    found = {"transaction_id": charge["id"], "customer": charge["customer"]}
    if not charge["balance_transaction"]:
        coming = charge["captured"] and charge["status"] != "failed"
        return {**found, "status": "pending" if coming else "not_captured"}
    entry = api.v1.balance_transactions.retrieve(charge["balance_transaction"]).to_dict()
    currency = entry["currency"].upper()
    found |= {
        "status": entry["status"],
        "currency": currency,
        "gross": from_stripe(entry["amount"], currency),
        "fee": from_stripe(entry["fee"], currency),
        "net": from_stripe(entry["net"], currency),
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
    for payout in islice(reversed(candidates), MOST_PAYOUTS_SEARCHED):
        if any(
            every(api.v1.balance_transactions.list, payout=payout["id"], source=entry["source"])
        ):
            return payout
    return None


def _chargeback(api: Api, call: Call) -> Object:
    dispute = api.dispute_of(call)
    return {
        "chargeback_id": dispute["id"],
        "transaction_id": dispute["charge"]["id"],
        "customer": dispute["charge"]["customer"],
        "amount": from_stripe(dispute["amount"], dispute["currency"]),
        "currency": dispute["currency"].upper(),
        "reason": dispute["reason"],
        "status": dispute["status"],
        "created_at": moment(dispute["created"]),
        "respond_by": moment(dispute["evidence_details"]["due_by"]),
        # Pointers only: the texts hold the customer's name, address and messages.
        "evidence": [
            {"kind": kind, "pointer": held if _is_file(held) else f"{dispute['id']}#{kind}"}
            for kind, held in dispute["evidence"].items()
            if held and isinstance(held, str)
        ],
    }


def _is_file(value: str) -> bool:
    return value.startswith("file_") and value[5:].isalnum()


def _orders(api: Api, call: Call) -> Object:
    # Without a customer, Stripe would list everyone's.
    if not call.customer:
        return {"items": []}
    # The cursor counts rows. Were it a charge's id, it would tell which ids exist.
    start, limit = rows_asked(call)
    owned = every(api.v1.charges.list, customer=call.customer)
    try:
        charges = list(islice(owned, start, start + limit + 1))
    except stripe.InvalidRequestError as error:
        if error.code != "resource_missing":
            raise
        charges = []
    return {
        "items": [_order(charge) for charge in charges[:limit]],
        "next_cursor": str(start + limit) if len(charges) > limit else None,
    }


READS: dict[str, Callable[[Api, Call], Object]] = {
    "lookup_transaction": _transaction,
    "get_settlement_status": _settlement,
    "search_ledger_entries": search_entries,
    "summarize_chargeback": _chargeback,
    "get_my_orders": _orders,
}
