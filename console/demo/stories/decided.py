"""Sample cases that people have already decided."""

from contextlib import suppress

from approvals.controls import pauses
from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding import amending, undoing
from approvals.lifecycle.sending import recovery
from approvals.values.actors import SCHEDULER
from approvals.values.errors import Forbidden
from console.demo.desk import Desk, person

PAID = [
    (1001, "ceramic mugs", "USD 48.00", "USD 12.00", "analyst", "One of four mugs came chipped."),
    (1002, "linen sheets", "GBP 120.00", "GBP 120.00", "analyst", "Returned unopened, on time."),
    (1003, "espresso beans", "EUR 36.50", "EUR 36.50", "analyst2", "The carrier lost the parcel."),
    (1004, "tea set", "JPY 8800", "JPY 2200", "analyst2", "The teapot's lid was missing."),
    (1005, "running shoes", "USD 135.00", "USD 135.00", "senior", "Wrong size, and none in stock."),
]


def paid(desk: Desk) -> None:
    for order, goods, price, amount, reviewer, summary in PAID:
        desk.approve(desk.refund(desk.payment(order, goods, price), amount, summary), reviewer)


def paid_with_two_approvals(desk: Desk) -> None:
    payment = desk.payment(1006, "standing desk", "USD 899.00")
    summary = "The desk's motor failed on the first day. The warehouse has booked it back in."
    desk.approve(desk.refund(payment, "USD 899.00", summary), "analyst", "senior")


def rejected(desk: Desk) -> None:
    payment = desk.payment(1007, "winter coat", "GBP 210.00")
    action = desk.refund(payment, "GBP 210.00", "The customer says the coat never arrived.")
    desk.reject(
        action, "analyst", "insufficient_evidence", "The carrier has a signature for this parcel."
    )

    payment = desk.payment(1008, "gift card", "EUR 100.00")
    summary = "The customer changed their mind about the gift card."
    action = desk.refund(payment, "EUR 100.00", summary, agent="billing-bot", ticket=None)
    desk.reject(action, "analyst2", "not_eligible", "Gift cards cannot be refunded.")


def denied_by_a_rule(desk: Desk) -> None:
    payment = desk.payment(1009, "headphones", "USD 249.00")
    with suppress(Forbidden):
        desk.refund(payment, "USD 249.00", "The card may be stolen.", reason="fraudulent")


def amended(desk: Desk) -> None:
    payment = desk.payment(1010, "dinner plates", "GBP 96.00")
    action = desk.refund(payment, "GBP 96.00", "Two of the eight plates arrived cracked.")
    lower = amending.amend(
        action.id,
        by=person("analyst"),
        digest=action.digest,
        amount=2400,
        reason="Only two of the eight plates were damaged.",
    )
    desk.approve(lower, "analyst2")


def withdrawn(desk: Desk) -> None:
    payment = desk.payment(1011, "yoga mat", "USD 42.00")
    action = desk.refund(payment, "USD 42.00", "The parcel is a week late.")
    requests.cancel(desk.callers["support-bot"], action.id)


def paused_and_resumed(desk: Desk) -> None:
    reason = "It staged one refund three times. Checking its prompt."
    pause = pauses.pause("agent", "billing-bot", by=person("analyst").actor, reason=reason)
    pauses.resume(pause.pk, by=person("senior").actor)


def reversible_writes(desk: Desk) -> None:
    for order, tag in ((1001, "damaged_in_transit"), (1003, "carrier_claim"), (1005, "vip")):
        arguments = {"transaction_id": f"txn_sample_{order}", "tag": tag}
        action = desk.stage("billing-bot", "tag_transaction", arguments, "For the monthly review.")
    desk.run(undoing.undo(action.id, by=person("analyst")))

    deal = desk.opportunity(1, "Sample Hotel: 200 towel sets", "qualified", "EUR 9400.00")
    note = {"opportunity_id": deal, "note": "They want samples in white and grey by Friday."}
    desk.stage("sales-bot", "add_opportunity_note", note, "From this morning's call.")
    stage = {"opportunity_id": deal, "stage": "proposal"}
    desk.stage("sales-bot", "update_opportunity_stage", stage, "The quote went out today.")


def document_sent(desk: Desk) -> None:
    arguments = {"path": "public/returns-policy.txt"}
    summary = "The customer asked for the returns policy in writing."
    desk.approve(desk.stage(desk.token(13), "send_document", arguments, summary), "analyst2")


def still_at_the_bank(desk: Desk) -> None:
    payment = desk.payment(1014, "bookshelf", "EUR 189.00", bank="submitted")
    action = desk.refund(payment, "EUR 189.00", "Cancelled before it was shipped.")
    desk.approve(action, "analyst")


def outcome_unknown(desk: Desk) -> None:
    payment = desk.payment(1015, "cast-iron pan", "USD 74.00", bank="silent")
    action = desk.refund(payment, "USD 74.00", "The pan came with a cracked handle.")
    desk.approve(action, "analyst")


def failed_late(desk: Desk) -> None:
    payment = desk.payment(1016, "rain jacket", "GBP 85.00")
    action = desk.approve(desk.refund(payment, "GBP 85.00", "The zip is faulty."), "analyst2")
    desk.ledger.change("refunds", action.reference, status="failed")
    recovery.look_up(action.id, by=SCHEDULER)


def refunded_behind_our_back(desk: Desk) -> None:
    """Reconciliation finds this one."""
    payment = desk.payment(1017, "leather bag", "USD 320.00")
    refund = {"payment": payment, "amount": 32000, "currency": "USD", "status": "succeeded"}
    desk.ledger.add("refunds", "rf_sample_by_hand", **refund)
    desk.date_refunds()
