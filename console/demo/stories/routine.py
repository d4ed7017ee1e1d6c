"""The everyday cases of the past month. Each is staged, and says how people will decide it."""

from collections.abc import Callable
from typing import NamedTuple

from approvals.models import Action
from approvals.values.money import Money
from console.demo.desk import Desk, price
from console.demo.stories import shipments
from console.demo.stories.shipments import shipment

REFUNDS = [
    ("ceramic mugs", "USD 48.00", 4, "One of the four came chipped."),
    ("linen sheets", "GBP 120.00", 1, "Returned unopened, within the 30 days."),
    ("espresso beans", "EUR 36.00", 1, "The carrier lost the parcel."),
    ("table lamp", "USD 85.00", 5, "The shade is dented. The customer keeps it for a discount."),
    ("bath towels", "GBP 64.00", 2, "Two of the four were the wrong colour, and came back."),
    ("chef's knife", "EUR 110.00", 1, "It came back unused, and the warehouse has booked it in."),
    ("wool rug", "USD 340.00", 1, "It is smaller than the listing said, and was collected."),
]
REFUSED_REFUNDS = [
    ("It never arrived.", "insufficient_evidence", "The carrier has a photo of it at the door."),
    ("The customer no longer wants it.", "not_eligible", "It has been used, so it cannot go back."),
    ("One part was missing.", "wrong_amount", "Refund the part, not the whole order."),
]
REPACKED = ["The van has not come yet.", "Repacking takes two minutes.", "The packers have agreed."]
MUGS = {"MUG-BLUE": 4, "TOWEL-TEA": 2}


class Case(NamedTuple):
    action: Action
    # With a rejection's code it is rejected, and otherwise approved.
    reason: str = ""
    code: str = ""


def refund(desk: Desk, order: int) -> Case:
    goods, paid, part, summary = desk.dice.choice(REFUNDS)
    whole = price(paid)
    amount = f"{whole.currency} {Money(whole.amount // part, whole.currency, 2).major}"
    agent = desk.dice.choice(["support-bot", "support-bot", "billing-bot"])
    payment = desk.payment(order, goods, paid, customer=order)
    return Case(desk.refund(payment, amount, summary, agent=agent))


def refused_refund(desk: Desk, order: int) -> Case:
    goods, paid, *_ = desk.dice.choice(REFUNDS)
    summary, code, reason = REFUSED_REFUNDS[order % len(REFUSED_REFUNDS)]
    payment = desk.payment(order, goods, paid, customer=order)
    return Case(desk.refund(payment, paid, summary), reason, code)


def other_colour(desk: Desk, order: int, status: str = "picking") -> Case:
    id, items = shipment(desk, order, MUGS, status), {"MUG-GREEN": 4, "TOWEL-TEA": 2}
    return Case(shipments.change_items(desk, id, items, "The customer would rather have green."))


def repacked(desk: Desk, order: int) -> Case:
    """People approve over this check so often that Insights points it out."""
    return Case(other_colour(desk, order, "packed").action, desk.dice.choice(REPACKED))


def out_of_stock(desk: Desk, order: int) -> Case:
    id, items = shipment(desk, order, MUGS), MUGS | {"TEAPOT-RED": 1}
    action = shipments.change_items(desk, id, items, "The customer adds the red teapot.")
    return Case(action, "The teapot is sold out. Offer to send it later.", "not_eligible")


def far_too_many(desk: Desk, order: int) -> Case:
    """No check catches these, and the proposed one would."""
    id, items = shipment(desk, order, MUGS), MUGS | {"TOWEL-TEA": 44}
    action = shipments.change_items(desk, id, items, "The customer wants more tea towels.")
    return Case(action, "They asked for 4 tea towels, not 44.", "other")


def cancelled(desk: Desk, order: int) -> Case:
    id = shipment(desk, order, {"PAN-IRON": 1})
    return Case(shipments.cancel(desk, id, "changed_mind", "The customer found one locally."))


def cancelled_too_late(desk: Desk, order: int) -> Case:
    id = shipment(desk, order, {"BOWL-DEEP": 4}, "dispatched", scanned="depot")
    action = shipments.cancel(desk, id, "too_late", "It will miss the birthday that it was for.")
    return Case(action, "It has left. Send the customer a returns label.", "not_eligible")


def redirected(desk: Desk, order: int, scanned: str | None = "depot") -> Case:
    id = shipment(desk, order, {"PLATE-MAIN": 6}, "dispatched", scanned=scanned)
    point = f"PP-{desk.dice.randrange(2000, 9000)}"
    desk.converse(
        shipments.AGENT,
        shipments.ticket_of(id),
        f"Could {id} go to {point} instead? It is nearer to my work.",
        "I have asked for that. A colleague will confirm it shortly.",
    )
    return Case(shipments.redirect(desk, id, point, "The customer wants it nearer to their work."))


def redirected_unseen(desk: Desk, order: int) -> Case:
    return Case(redirected(desk, order, None).action, "The carrier says that it is at the depot.")


def redirected_from_the_van(desk: Desk, order: int) -> Case:
    action = redirected(desk, order, "delivery_van").action
    return Case(action, "It arrives within the hour, at the first pickup point.", "not_eligible")


# How many of each kind the month has.
KINDS: dict[Callable[[Desk, int], Case], int] = {
    refund: 26,
    refused_refund: 4,
    other_colour: 2,
    repacked: 12,
    out_of_stock: 3,
    far_too_many: 3,
    cancelled: 2,
    cancelled_too_late: 2,
    redirected: 2,
    redirected_unseen: 2,
    redirected_from_the_van: 1,
}
