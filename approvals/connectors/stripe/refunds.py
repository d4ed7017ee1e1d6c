"""A refund at Stripe: what can be refunded, how it is sent, and how it is found and listed."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from approvals.connectors.protocol import Call, Checked, Outcome, ProviderEffect, Refused
from approvals.connectors.stripe import captures, connect
from approvals.connectors.stripe.api import (
    ACTION_KEY,
    Api,
    Object,
    every,
    metadata,
    moment,
    or_not_found,
    payment_method,
    refund_status,
)
from approvals.connectors.stripe.disputes import is_held, is_lost
from approvals.connectors.stripe.units import from_stripe, to_stripe


def check(api: Api, call: Call) -> Checked:
    charge = api.payment_of(call, with_refunds=True)
    currency = charge["currency"].upper()
    if charge["status"] != "succeeded" or not charge["captured"]:
        raise Refused("not_refundable", "The payment was not captured, so nothing can be refunded.")
    if charge.get("source_transfer"):
        raise Refused(
            "not_refundable",
            "This is a transfer from a platform, not a customer's payment. "
            "Refund the payment that the customer made.",
        )
    disputes = [dispute for dispute in api.disputes_of(charge) if is_held(dispute)]
    _require_refundable(charge, disputes)
    if "amount" in call.arguments and call.arguments.get("currency", currency) == currency:
        to_stripe(call.arguments["amount"], currency)
    refunds = captures.true_refunds(api, charge)
    facts = {
        "amount_paid": from_stripe(charge["amount_captured"], currency),
        "currency": currency,
        "disputed": bool(disputes),
        "destination": payment_method(charge),
        "description": charge["description"] or "",
        "paid_at": moment(charge["created"]),
        # A lost chargeback returned money too, so it counts against what is left.
        "refunds": [
            *(_returned(dispute, "charged_back") for dispute in disputes if is_lost(dispute)),
            *(_returned(refund, refund_status(refund)) for refund in refunds),
        ],
    }
    # An action keeps the terms that it was staged with, whatever the configuration says now.
    # That also keeps a resend the same request.
    terms = call.pinned if call.action_id else connect.terms_for(api, charge)
    url = api.dashboard_url("payments", charge)
    return Checked(charge["id"], charge["customer"], facts, terms, url)


def _require_refundable(charge: Object, disputes: list[Object]) -> None:
    lost = list(filter(is_lost, disputes))
    # In another currency there is no telling how much of the payment it took.
    if any(dispute["currency"] != charge["currency"] for dispute in lost) or (
        lost and sum(dispute["amount"] for dispute in lost) >= charge["amount_captured"]
    ):
        raise Refused("charged_back", "A chargeback has already returned this payment.")
    for dispute in disputes:
        if not dispute["is_charge_refundable"]:
            raise Refused(
                "charged_back" if is_lost(dispute) else "disputed",
                f"Stripe allows no refund of this payment, because of chargeback {dispute['id']} "
                f"({dispute['status'].replace('_', ' ')}).",
            )


def _returned(found: Object, status: str) -> Object:
    # A dispute's metadata names the action that answered it, which is no refund.
    action_id = metadata(found, ACTION_KEY) if found["object"] == "refund" else None
    return {
        "reference": found["id"],
        "action_id": action_id or None,
        "amount": from_stripe(found["amount"], found["currency"]),
        "status": status,
    }


def prepare(api: Api, call: Call) -> Callable[[], Outcome]:
    params: Any = {
        **_payment(call),
        "amount": to_stripe(call.arguments["amount"], call.arguments["currency"]),
        "reason": call.arguments["reason"],
        "metadata": {ACTION_KEY: call.key},
        **connect.refund_parameters(call.pinned),
    }
    return lambda: _outcome(api.v1.refunds.create(params, {"idempotency_key": call.key}).to_dict())


def find(api: Api, call: Call) -> Outcome | None:
    # The search API lags behind writes, so this reads the payment's own list.
    with or_not_found(call.arguments["transaction_id"]):
        refunds = list(every(api.v1.refunds.list, **_payment(call)))
    ours = [_outcome(refund) for refund in refunds if metadata(refund, ACTION_KEY) == call.key]
    return min(ours, key=lambda outcome: outcome.status == "failed", default=None)


def _payment(call: Call) -> Object:
    id = call.arguments["transaction_id"]
    return {"payment_intent" if id.startswith("pi_") else "charge": id}


def _outcome(refund: Object) -> Outcome:
    status = refund_status(refund)
    if status == "succeeded":
        return Outcome(status, refund["id"])
    why = refund.get("failure_reason") or refund["status"] or "pending"
    result = {}
    if status == "submitted" and (reason := refund.get("pending_reason")):
        why, result = f"{why} ({reason})", {"pending_reason": reason}
    return Outcome(status, refund["id"], f"Stripe says: {why.replace('_', ' ')}.", result)


def effect_of(api: Api, refund: Object) -> ProviderEffect | None:
    """For a refund with its charge expanded. None if it returned nothing to a customer."""
    charge = refund["charge"]
    # A reversed transfer shows in the seller's account as a refund, beside the platform's own.
    is_reversal = refund.get("source_transfer_reversal")
    if is_reversal or (charge and captures.is_release(api, charge, refund)):
        return None
    return ProviderEffect(
        reference=refund["id"],
        action_id=metadata(refund, ACTION_KEY) or None,
        target=charge["id"] if charge else "",
        amount=from_stripe(refund["amount"], refund["currency"]),
        currency=refund["currency"].upper(),
        status=refund_status(refund),
        created_at=datetime.fromtimestamp(refund["created"], UTC),
        customer=(charge and charge["customer"]) or "",
    )
