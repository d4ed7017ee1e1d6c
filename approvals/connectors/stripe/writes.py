"""Each write at Stripe: what it would touch, how it is sent, and how it is found again."""

from collections.abc import Callable
from typing import Any, NamedTuple

from approvals.connectors.protocol import Call, Checked, Outcome, Refused, Unavailable, Undo
from approvals.connectors.stripe.api import (
    ACTION_KEY,
    Api,
    Object,
    dashboard_url,
    every,
    is_held,
    metadata,
    moment,
    payment_method,
    refund_status,
)
from approvals.connectors.stripe.units import from_stripe, to_stripe

PREVIOUS_TAG_KEY = "secondkey_previous_tag"

Send = Callable[[], Outcome]


class Write(NamedTuple):
    check: Callable[[Api, Call], Checked]
    # Reads what it needs and changes nothing. What it returns makes the one request that writes.
    prepare: Callable[[Api, Call], Send]
    lookup: Callable[[Api, Call], Outcome | None]


def _check_refund(api: Api, call: Call) -> Checked:
    charge = api.payment_of(call)
    currency = charge["currency"].upper()
    if charge["status"] != "succeeded" or not charge["captured"]:
        raise Refused("not_refundable", "The payment was not captured, so nothing can be refunded.")
    disputes = [dispute for dispute in api.disputes_of(charge) if is_held(dispute)]
    if any(dispute["status"] == "lost" for dispute in disputes):
        raise Refused("charged_back", "A chargeback has already returned this payment.")
    if "amount" in call.arguments and call.arguments.get("currency", currency) == currency:
        to_stripe(call.arguments["amount"], currency)
    facts = {
        "amount_paid": from_stripe(charge["amount_captured"], currency),
        "currency": currency,
        "disputed": bool(disputes),
        "destination": payment_method(charge),
        "description": charge["description"] or "",
        "paid_at": moment(charge["created"]),
        "refunds": [
            {
                "reference": refund["id"],
                "action_id": metadata(refund, ACTION_KEY) or None,
                "amount": from_stripe(refund["amount"], currency),
                "status": refund_status(refund),
            }
            for refund in api.refunds_of(charge)
        ],
    }
    return Checked(charge["id"], charge["customer"], facts, url=dashboard_url("payments", charge))


def _refund(api: Api, call: Call) -> Send:
    id = call.arguments["transaction_id"]
    params: Any = {
        "payment_intent" if id.startswith("pi_") else "charge": id,
        "amount": to_stripe(call.arguments["amount"], call.arguments["currency"]),
        "reason": call.arguments["reason"],
        "metadata": {ACTION_KEY: call.key},
    }
    return lambda: _refunded(api.v1.refunds.create(params, {"idempotency_key": call.key}).to_dict())


def _find_refund(api: Api, call: Call) -> Outcome | None:
    # The search API lags behind writes, so this reads the payment's own list.
    refunds = api.refunds_of(api.charge(call.arguments["transaction_id"]))
    ours = [_refunded(refund) for refund in refunds if metadata(refund, ACTION_KEY) == call.key]
    return min(ours, key=lambda outcome: outcome.status == "failed", default=None)


def _refunded(refund: Object) -> Outcome:
    status = refund_status(refund)
    why = (refund.get("failure_reason") or refund["status"] or "pending").replace("_", " ")
    return Outcome(status, refund["id"], "" if status == "succeeded" else f"Stripe says: {why}.")


def _check_tag(api: Api, call: Call) -> Checked:
    charge = api.payment_of(call)
    facts = {"tag": metadata(charge, "tag")}
    return Checked(charge["id"], charge["customer"], facts, url=dashboard_url("payments", charge))


def _tag(api: Api, call: Call) -> Send:
    charge = api.payment_of(call)
    if metadata(charge, ACTION_KEY) == call.key:
        return lambda: _tagged(charge, call)
    # The old tag travels with the new one, so that the undo survives a lost reply.
    marks = {
        "tag": call.arguments["tag"],
        PREVIOUS_TAG_KEY: metadata(charge, "tag"),
        ACTION_KEY: call.key,
    }

    def send() -> Outcome:
        new = api.v1.charges.update(
            charge["id"], {"metadata": marks}, {"idempotency_key": call.key}
        )
        return _tagged(new.to_dict(), call)

    return send


def _find_tag(api: Api, call: Call) -> Outcome | None:
    charge = api.charge(call.arguments["transaction_id"])
    return _tagged(charge, call) if metadata(charge, ACTION_KEY) == call.key else None


def _tagged(charge: Object, call: Call) -> Outcome:
    new = {"tag": call.arguments["tag"]}
    back = {"transaction_id": charge["id"], "tag": metadata(charge, PREVIOUS_TAG_KEY)}
    return Outcome("succeeded", result=new, undo=Undo("tag_transaction", back, new))


def _check_dispute(api: Api, call: Call) -> Checked:
    dispute = api.dispute_of(call)
    if dispute["status"] not in ("needs_response", "warning_needs_response"):
        status = dispute["status"].replace("_", " ")
        raise Refused("already_answered", f"The chargeback is already {status}.")
    facts = {
        "amount": from_stripe(dispute["amount"], dispute["currency"]),
        "currency": dispute["currency"].upper(),
        "reason": dispute["reason"],
        "respond_by": moment(dispute["evidence_details"]["due_by"]),
        "transaction_id": dispute["charge"]["id"],
        "status": dispute["status"],
    }
    owner = dispute["charge"]["customer"]
    return Checked(dispute["id"], owner, facts, url=dashboard_url("disputes", dispute))


def _accept(api: Api, call: Call) -> Send:
    def send() -> Outcome:
        id = call.arguments["chargeback_id"]
        closed = api.v1.disputes.close(id, options={"idempotency_key": call.key})
        return Outcome("succeeded", closed.id)

    return send


def _find_acceptance(api: Api, call: Call) -> Outcome | None:
    """Closing takes no metadata, and a dispute is also lost when its deadline passes. Only
    Stripe's event says whose request closed it."""
    dispute = api.dispute_of(call)
    if dispute["status"] not in ("lost", "warning_closed"):
        return None
    since = {"gte": dispute["created"]}
    for event in every(api.v1.events.list, type="charge.dispute.closed", created=since):
        if event["data"]["object"]["id"] == dispute["id"]:
            ours = (event["request"] or {}).get("idempotency_key") == call.key
            return Outcome("succeeded", dispute["id"]) if ours else None
    raise Unavailable("The chargeback is closed, but Stripe has no event that says by whom.")


def _submit_evidence(api: Api, call: Call) -> Send:
    evidence = dict(call.arguments)
    id = evidence.pop("chargeback_id")
    evidence["uncategorized_text"] = evidence.pop("explanation")
    # In a fixed order, since a resend must be the same request.
    params: Any = {
        "evidence": dict(sorted(evidence.items())),
        "submit": True,
        "metadata": {ACTION_KEY: call.key},
    }
    return lambda: Outcome(
        "succeeded", api.v1.disputes.update(id, params, {"idempotency_key": call.key}).id
    )


def _find_evidence(api: Api, call: Call) -> Outcome | None:
    dispute = api.dispute_of(call)
    ours = metadata(dispute, ACTION_KEY) == call.key
    return Outcome("succeeded", dispute["id"]) if ours else None


WRITES = {
    "refund_payment": Write(_check_refund, _refund, _find_refund),
    "tag_transaction": Write(_check_tag, _tag, _find_tag),
    "accept_chargeback": Write(_check_dispute, _accept, _find_acceptance),
    "submit_chargeback_evidence": Write(_check_dispute, _submit_evidence, _find_evidence),
}
