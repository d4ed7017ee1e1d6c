"""Writes to the warehouse that nobody has decided. Each shows one thing that a review page does."""

from approvals.lifecycle import pins
from approvals.lifecycle.deciding import editing
from console.demo.desk import Desk, person
from console.demo.stories import shipments
from console.demo.stories.shipments import AGENT, HOT_HANDLE, PAN_LEAFLET, shipment, ticket_of

DINNER_SET = {"PLATE-MAIN": 6, "PLATE-SIDE": 6, "BOWL-DEEP": 4, "MUG-BLUE": 4, "TOWEL-TEA": 2}


def a_table_and_a_failed_check(desk: Desk) -> None:
    id = shipment(desk, 2001, DINNER_SET | {"JUG-MILK": 1})
    desk.converse(
        AGENT,
        ticket_of(id),
        f"Hello, can I still change {id}? I ordered it last night.",
        "Yes, it has not been packed yet. What would you like to change?",
        "Six bowls instead of four, please. And I would rather have the red teapot than the jug.",
        "So that is six of BOWL-DEEP, and one TEAPOT-RED in place of JUG-MILK. Is that right?",
        "Yes. It is a present, so it has to be here by the weekend.",
        "I have asked a colleague to confirm the change.",
    )
    desk.read(AGENT, "get_shipment", shipment_id=id)
    summary = "The customer wants two more bowls, and the red teapot in place of the milk jug."
    shipments.change_items(desk, id, DINNER_SET | {"BOWL-DEEP": 6, "TEAPOT-RED": 1}, summary)


def a_long_text(desk: Desk) -> None:
    """The agent drops a warning, and its summary does not say so."""
    text = (
        PAN_LEAFLET.replace("gas and electric hobs.", "gas, electric and induction hobs.")
        .replace(f"{HOT_HANDLE}\n", "")
        .replace("leave it to soak.", "leave it to soak.\nIt must not go in a dishwasher.")
    )
    summary = (
        "Eleven customers asked this month about induction hobs or dishwashers. "
        "The leaflet now answers both."
    )
    desk.read(AGENT, "get_leaflet", sku="PAN-IRON")
    desk.stage(AGENT, "update_leaflet", {"sku": "PAN-IRON", "text": text}, summary)


def an_id_from_nowhere(desk: Desk) -> None:
    """Two digits are swapped, which no check can know."""
    id = shipment(desk, 2002, {"PAN-IRON": 1}, "dispatched", scanned="depot")
    desk.converse(
        AGENT,
        ticket_of(id),
        f"I am away when {id} is due. Can it go to a locker near my office?",
        "Of course. Which pickup point is it? Its number is on the door, and on our map.",
        "The map says PP-4417, at the station.",
        "Thank you. I have asked for it to go there, on the same day.",
    )
    desk.read(AGENT, "get_shipment", shipment_id=id)
    summary = "The customer is away, and wants it at the locker by the station."
    shipments.redirect(desk, id, "PP-4471", summary)


def a_check_that_cannot_be_made(desk: Desk) -> None:
    id = shipment(desk, 2003, {"MUG-GREEN": 6}, "dispatched", scanned=None)
    desk.converse(
        AGENT,
        ticket_of(id),
        f"Please send {id} to PP-2280, two days later than planned.",
        "I have asked for that. A colleague will confirm it shortly.",
    )
    summary = "The customer wants another pickup point, two days later."
    shipments.redirect(desk, id, "PP-2280", summary, in_days=7)


def several_writes_in_a_thread(desk: Desk) -> None:
    kept = shipment(desk, 2004, {"MUG-BLUE": 4, "TOWEL-TEA": 2})
    extra = shipment(desk, 2005, {"MUG-BLUE": 4}, customer=2004)
    payment = desk.payment(2005, "four blue mugs", "GBP 38.00", customer=2004)
    ticket = ticket_of(kept)
    desk.converse(
        AGENT,
        ticket,
        f"I think I ordered the mugs twice. I have emails for {kept} and {extra}.",
        f"You did: {extra} has the same four mugs. Shall I cancel it and refund its £38.00?",
        f"Yes please. And could the mugs in {kept} be green instead of blue?",
        "They can: MUG-GREEN is in stock at the same price. I have asked for all three changes.",
    )
    for id in (kept, extra):
        desk.read(AGENT, "get_shipment", shipment_id=id)
    shipments.cancel(desk, extra, "ordered_twice", "The same mugs were ordered twice.", ticket)
    summary = "The payment for the second order, which is being cancelled."
    desk.refund(payment, "GBP 38.00", summary, agent=AGENT, reason="duplicate", ticket=ticket)
    summary = "Green mugs in place of blue, at the same price."
    shipments.change_items(desk, kept, {"MUG-GREEN": 4, "TOWEL-TEA": 2}, summary, ticket)


def edited_by_a_reviewer(desk: Desk) -> None:
    id = shipment(desk, 2006, {"PLATE-MAIN": 4, "PLATE-SIDE": 4})
    desk.converse(
        AGENT,
        ticket_of(id),
        f"Could you make it eight of each plate in {id}?",
        "I have asked for eight of PLATE-MAIN and eight of PLATE-SIDE.",
    )
    summary = "The customer wants eight of each plate."
    action = shipments.change_items(desk, id, {"PLATE-MAIN": 8, "PLATE-SIDE": 4}, summary)
    desk.pause(1, 3)
    editing.edit(
        action.id,
        by=person("analyst2"),
        digest=action.digest,
        arguments={"shipment_id": id, "items": shipments.lines({"PLATE-MAIN": 8, "PLATE-SIDE": 8})},
        reason="They asked for eight of each, and the side plates were left at four.",
    )


def left_to_expire(desk: Desk) -> None:
    id = shipment(desk, 2903, {"JUG-MILK": 1})
    shipments.cancel(desk, id, "changed_mind", "The customer may want to cancel, but is not sure.")


def a_definition_changes(desk: Desk) -> None:
    description = (
        "Have the carrier collect a return from the customer. "
        "The customer's card is charged £6.00 for it."
    )
    desk.warehouse.put("rewording", "book_collection", {"description": description})
    pins.watch("warehouse")
