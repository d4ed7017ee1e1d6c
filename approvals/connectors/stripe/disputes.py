"""Chargebacks at Stripe: what their statuses mean, and the two ways to answer one."""

from collections.abc import Callable
from typing import Any

from approvals.connectors.protocol import Call, Checked, Outcome, Refused, Unavailable
from approvals.connectors.stripe.api import ACTION_KEY, Api, Object, every, metadata, moment
from approvals.connectors.stripe.units import from_stripe

_ANSWERABLE = ("needs_response", "warning_needs_response", "appeal_needs_response")
# Pinned, so that an answer approved for the first round never goes out in the appeal.
_APPEAL = {"stage": "appeal"}


def is_held(dispute: Object) -> bool:
    """Whether the cardholder has the money, or may still get it. So is an unknown status."""
    return dispute["status"] not in ("won", "warning_closed", "prevented")


def is_lost(dispute: Object) -> bool:
    """One under appeal stays lost until the appeal is won."""
    return dispute["status"] in ("lost", "appeal_needs_response", "appeal_under_review")


def check(api: Api, call: Call) -> Checked:
    dispute = api.dispute_of(call)
    if dispute["status"] not in _ANSWERABLE:
        status = dispute["status"].replace("_", " ")
        raise Refused(
            "already_answered", f"The chargeback takes no answer: its status is {status}."
        )
    is_appeal = dispute["status"] == "appeal_needs_response"
    if is_appeal and (others := sorted({*call.arguments} - {"chargeback_id", "explanation"})):
        raise Refused(
            "appeal_takes_explanation",
            "The chargeback is at the appeal stage, which takes only an explanation. "
            f"Leave out {', '.join(others)}.",
        )
    facts = {
        "amount": from_stripe(dispute["amount"], dispute["currency"]),
        "currency": dispute["currency"].upper(),
        "reason": dispute["reason"],
        "respond_by": moment(dispute["evidence_details"]["due_by"]),
        "transaction_id": dispute["charge"]["id"],
        "status": dispute["status"],
    }
    owner = dispute["charge"]["customer"]
    url = api.dashboard_url("disputes", dispute)
    return Checked(dispute["id"], owner, facts, dict(_APPEAL) if is_appeal else {}, url)


def prepare_acceptance(api: Api, call: Call) -> Callable[[], Outcome]:
    def send() -> Outcome:
        id = call.arguments["chargeback_id"]
        closed = api.v1.disputes.close(id, options={"idempotency_key": call.key})
        return Outcome("succeeded", closed.id)

    return send


def find_acceptance(api: Api, call: Call) -> Outcome | None:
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


def prepare_evidence(api: Api, call: Call) -> Callable[[], Outcome]:
    evidence = dict(call.arguments)
    id = evidence.pop("chargeback_id")
    explanation = evidence.pop("explanation")
    if call.pinned.items() >= _APPEAL.items():
        evidence["appeal"] = {"card": {"reason_for_filing": explanation}}
    else:
        evidence["uncategorized_text"] = explanation
    # In a fixed order, since a resend must be the same request.
    params: Any = {
        "evidence": dict(sorted(evidence.items())),
        "submit": True,
        "metadata": {ACTION_KEY: call.key},
    }
    return lambda: Outcome(
        "succeeded", api.v1.disputes.update(id, params, {"idempotency_key": call.key}).id
    )


def find_evidence(api: Api, call: Call) -> Outcome | None:
    dispute = api.dispute_of(call)
    ours = metadata(dispute, ACTION_KEY) == call.key
    return Outcome("succeeded", dispute["id"]) if ours else None
