"""Sample cases that wait for a person."""

import json

from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding import decisions
from approvals.policy.menu import in_console
from console.demo.desk import Desk, person, price

ROUTINE = [
    (
        *(1020, "jam jars, box of 24", "GBP 165.89", "GBP 25.50"),
        "Six jars arrived broken. The customer sent photos of the box and the jars, and asks for "
        "the six to be refunded rather than replaced.",
    ),
    (
        *(1021, "phone case", "USD 29.00", "USD 29.00"),
        "The case is for another model. It was returned and scanned in at the warehouse yesterday.",
    ),
    (
        *(1022, "garden shears", "EUR 54.90", "EUR 6.90"),
        "Express delivery was paid for and the parcel took six days. This refunds the delivery.",
    ),
    (
        *(1023, "fountain pen", "JPY 13200", "JPY 1500"),
        "A 1,500 yen coupon was valid but was not applied at checkout.",
    ),
    (
        *(1024, "batik shirts", "IDR 450000", "IDR 150000"),
        "One of three shirts was out of stock and was never shipped.",
    ),
    (
        *(1025, "perfume", "KWD 38.50", "KWD 12.25"),
        "The smaller bottle was sent. The customer keeps it for the difference in price.",
    ),
]

LONG_SUMMARY = """\
The customer ordered a sofa, two cushions and assembly, and has written to us four times.

What happened
1. The sofa was delivered on time, but the assembly crew did not come.
2. Support rebooked the crew for the Saturday after. They came, and found one leg missing.
3. A leg was posted. It was oak; the sofa is walnut.
4. The right leg arrived nine days later, and the customer fitted it themselves.

What I checked
- The order has one payment, with no refund and no chargeback.
- Assembly was billed at $120.00, and the crew's sheet says "not completed".
- The cushions were delivered, and the customer has no complaint about them.
- The customer has three earlier orders and has never asked for a refund.

What the customer wants
At first they asked to return everything. In their last message they say that the sofa is fine \
and that they will keep it, but that they will not pay for an assembly that they did themselves.

Why this amount
The returns policy refunds a service that was not performed, which is $120.00. It allows a \
further 5% of the goods after a second failed visit, which is $64.00. Together that is $184.00.

What I did not do
I did not offer a voucher, and I did not promise a date. I told the customer that a colleague \
would review the refund."""


def routine(desk: Desk) -> None:
    desk.converse(
        "support-bot",
        8020,
        "Six of my jam jars arrived broken. I have attached photos of the box.",
        "I am sorry about that. Would you like six new jars, or a refund of £25.50?",
        "A refund, please. I have enough for this year's jam.",
    )
    for order, goods, paid, amount, summary in ROUTINE:
        claims = {"amount_paid": price(paid).amount, "disputed": False}
        desk.refund(desk.payment(order, goods, paid), amount, summary, claims=claims)


def possible_duplicate(desk: Desk) -> None:
    payment = desk.payment(1026, "wine glasses", "GBP 144.00")
    desk.approve(desk.refund(payment, "GBP 36.00", "Three glasses arrived broken."), "analyst")
    summary = "The customer wrote to billing about three broken glasses and wants them refunded."
    desk.refund(payment, "GBP 36.00", summary, agent="billing-bot", ticket=8126)


def asked_again(desk: Desk) -> None:
    summary = "The customer insists that the coat never arrived, and asks again for a refund."
    desk.refund("txn_sample_1007", "GBP 210.00", summary, key="-again")


def contradicted_claim(desk: Desk) -> None:
    payment = desk.payment(1027, "blender", "USD 159.00")
    summary = "The customer says they were charged $318.00, which is twice the price."
    claims = {"amount_paid": 31800, "disputed": False, "customer_tier": "gold"}
    desk.refund(payment, "USD 159.00", summary, reason="duplicate", claims=claims)


def open_dispute(desk: Desk) -> None:
    payment = desk.payment(1028, "camping stove", "EUR 129.00")
    desk.chargeback(payment, "product_not_received")
    desk.refund(payment, "EUR 129.00", "Tracking has not moved for twelve days.")


def large(desk: Desk) -> None:
    payment = desk.payment(1029, "road bicycle", "EUR 1240.00")
    summary = "The frame was bent in transit. The carrier has accepted the claim."
    desk.approve(desk.refund(payment, "EUR 1240.00", summary), "analyst2")

    payment = desk.payment(1030, "twelve office chairs", "USD 5160.00")
    summary = "Six chairs were recalled by their maker and collected on Monday."
    desk.refund(payment, "USD 2580.00", summary, agent="billing-bot")


def beyond_the_analysts(desk: Desk) -> None:
    """Two approvers are needed, and only the one senior may approve this much."""
    payment = desk.payment(1031, "fitted kitchen, deposit", "GBP 4800.00")
    summary = "The survey found that the kitchen cannot be fitted, so the deposit is due back."
    desk.refund(payment, "GBP 4800.00", summary, agent="billing-bot")


def in_its_cancel_window(desk: Desk) -> None:
    payment = desk.payment(1032, "espresso machine", "USD 2150.00")
    action = desk.refund(payment, "USD 2150.00", "Returned sealed, within the 30 days.")
    desk.approve(action, "analyst", "senior")


def questions(desk: Desk) -> None:
    payment = desk.payment(1033, "floor lamp", "USD 112.00")
    action = desk.refund(payment, "USD 112.00", "The customer is unhappy with it.", ticket=None)
    question = "Is it faulty, or a change of mind? Has it been sent back?"
    decisions.ask(action.id, by=person("analyst"), digest=action.digest, question=question)

    payment = desk.payment(1034, "duvet", "GBP 78.00")
    action = desk.refund(payment, "GBP 78.00", "The duvet has a torn seam.")
    question = "Did the customer send a photo?"
    decisions.ask(action.id, by=person("analyst2"), digest=action.digest, question=question)
    answer = "Yes. It is on ticket 8034 and shows a tear of about 20 cm along one edge."
    requests.answer(desk.callers["support-bot"], action.id, answer)


def awkward_summaries(desk: Desk) -> None:
    desk.refund(desk.payment(1035, "sofa with assembly", "USD 1400.00"), "USD 184.00", LONG_SUMMARY)
    trace = {
        "intent": "refund_request",
        "confidence": 0.93,
        "order": {"id": 1036, "items": [{"sku": "KETTLE-2", "qty": 1, "state": "returned"}]},
        "checks": {"within_return_window": True, "warehouse_scan": "received", "prior_refunds": 0},
    }
    payment = desk.payment(1036, "kettle", "EUR 59.00")
    desk.refund(payment, "EUR 59.00", json.dumps(trace), agent="billing-bot", ticket=None)


def chargebacks(desk: Desk) -> None:
    lost = desk.chargeback(desk.payment(1037, "scented candles", "USD 38.00"), "duplicate")
    summary = "The order really was charged twice, and contesting costs more than it is worth."
    desk.stage("billing-bot", "accept_chargeback", {"chargeback_id": lost}, summary, ticket=8037)

    big = desk.chargeback(desk.payment(1038, "camera lens", "USD 740.00"), "product_not_received")
    summary = "The carrier admits that it left the parcel at the wrong address."
    desk.stage("billing-bot", "accept_chargeback", {"chargeback_id": big}, summary, ticket=8038)

    payment = desk.payment(1039, "wristwatch", "GBP 340.00")
    evidence = {
        "chargeback_id": desk.chargeback(payment, "product_not_received"),
        "explanation": "The watch was delivered to the billing address and signed for. The "
        "cardholder registered its warranty two days later.",
        "customer_name": "Sample customer 39",
        "shipping_carrier": "Sample Parcels",
        "shipping_tracking_number": "SAMPLE-000039",
    }
    summary = "We have a signature and a warranty registration, so this is worth contesting."
    desk.stage("billing-bot", "submit_chargeback_evidence", evidence, summary, ticket=8039)


def from_a_customer_chat(desk: Desk) -> None:
    chat, payment = desk.token(12), desk.payment(1012, "desk lamp", "USD 64.00")
    summary = "In the shop's chat, the customer says that the lamp came without its $8.00 bulb."
    desk.refund(payment, "USD 8.00", summary, agent=chat, ticket=None)
    invoice = {"path": "customers/cus_sample_12/invoice-1012.txt"}
    desk.stage(chat, "send_document", invoice, "The customer needs the invoice for expenses.")


def asked_by_a_person(desk: Desk) -> None:
    arguments = {
        "transaction_id": desk.payment(1042, "picnic basket", "GBP 58.00"),
        "amount": 5800,
        "currency": "GBP",
        "reason": "requested_by_customer",
    }
    summary = "The customer brought it back to the shop, unused and with its receipt."
    desk.stage(in_console(person("requester")), "refund_payment", arguments, summary)


def sales(desk: Desk) -> None:
    deal = desk.opportunity(2, "Sample Cafe: tableware", "negotiation", "GBP 2300.00")
    stage = {"opportunity_id": deal, "stage": "won"}
    desk.stage("sales-bot", "update_opportunity_stage", stage, "The signed order came in today.")
    message = {"channel": "sales", "text": "Sample Cafe has signed: £2,300 of tableware."}
    desk.stage("sales-bot", "post_sales_message", message, "Wins are announced to the team.")
