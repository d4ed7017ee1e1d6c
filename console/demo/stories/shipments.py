"""The warehouse's sample records, and the writes that its agent asks for."""

from datetime import timedelta
from typing import Any

from approvals.models import Action
from console.demo.desk import Desk
from console.demo.office.ledger import stamp

AGENT = "warehouse-bot"
# Each product's name, and how many are on the shelf.
PRODUCTS = {
    "MUG-BLUE": ("Blue mug", 140),
    "MUG-GREEN": ("Green mug", 85),
    "BOWL-DEEP": ("Deep bowl", 60),
    "PLATE-SIDE": ("Side plate", 210),
    "PLATE-MAIN": ("Dinner plate", 180),
    "TOWEL-TEA": ("Tea towel", 320),
    "JUG-MILK": ("Milk jug", 45),
    "TEAPOT-RED": ("Red teapot", 0),
    "PAN-IRON": ("Cast-iron pan", 30),
}
HOT_HANDLE = "The handle gets as hot as the pan: always use an oven glove."
PAN_LEAFLET = f"""\
Caring for your cast-iron pan

Before the first use
Rinse the pan in hot water and dry it well.
Rub in a teaspoon of oil, and heat it for ten minutes.

Cooking
It suits gas and electric hobs.
Warm it slowly, on a medium heat.
{HOT_HANDLE}
Lift the pan rather than slide it on a glass hob.

Cleaning
Wash it by hand while it is still warm.
Never leave it to soak.
Dry it at once, and rub in a drop of oil.

If it rusts
Scrub the spot with steel wool, then oil and heat the pan as when it was new.

Sample Shop repairs or replaces faulty goods for two years."""
SILENT_CARRIER = "Sample Couriers"
DAYS_TO_DELIVER = 5

Items = dict[str, int]


def fill_shelves(desk: Desk) -> None:
    for sku, (name, on_shelf) in PRODUCTS.items():
        desk.warehouse.put("product", sku, {"sku": sku, "name": name, "on_shelf": on_shelf})
    leaflet = {"sku": "PAN-IRON", "name": "Cast-iron pan", "warnings": [HOT_HANDLE]}
    desk.warehouse.put("leaflet", "PAN-IRON", {**leaflet, "text": PAN_LEAFLET})


def shipment(
    desk: Desk,
    order: int,
    items: Items,
    status: str = "picking",
    *,
    scanned: str | None = "warehouse",
    customer: int | None = None,
) -> str:
    """With no scan, it goes by the carrier that shares none."""
    id = f"SHP-{order}"
    record = {
        "shipment_id": id,
        "customer": f"cus_sample_{customer or order}",
        "status": status,
        "carrier": "Sample Parcels" if scanned else SILENT_CARRIER,
        "pickup_point": "PP-1000",
        "deliver_on": day(desk, DAYS_TO_DELIVER),
        "order_page": f"https://shop.example.com/orders/{order}",
        "items": [line | {"name": PRODUCTS[line["sku"]][0]} for line in lines(items)],
    }
    desk.warehouse.put("shipment", id, record)
    if scanned:
        at = stamp(desk.clock.now() - timedelta(hours=2))
        desk.warehouse.put("scan", id, {"place": scanned, "scanned_at": at})
    return id


def change_items(desk: Desk, id: str, items: Items, summary: str, ticket: int = 0) -> Action:
    return _stage(desk, "change_shipment_items", id, {"items": lines(items)}, summary, ticket)


def redirect(
    desk: Desk,
    id: str,
    point: str,
    summary: str,
    *,
    in_days: int = DAYS_TO_DELIVER,
    ticket: int = 0,
) -> Action:
    arguments = {"pickup_point": point, "deliver_on": day(desk, in_days)}
    return _stage(desk, "redirect_shipment", id, arguments, summary, ticket)


def cancel(desk: Desk, id: str, reason: str, summary: str, ticket: int = 0) -> Action:
    return _stage(desk, "cancel_shipment", id, {"reason": reason}, summary, ticket)


def ticket_of(id: str) -> int:
    return int(id.removeprefix("SHP-")) + 7000


def day(desk: Desk, from_now: int) -> str:
    return str(desk.clock.now().date() + timedelta(days=from_now))


def lines(items: Items) -> list[dict[str, Any]]:
    return [{"sku": sku, "quantity": quantity} for sku, quantity in items.items()]


def _stage(
    desk: Desk, tool: str, id: str, arguments: dict[str, Any], summary: str, ticket: int
) -> Action:
    arguments = {"shipment_id": id, **arguments}
    return desk.stage(AGENT, tool, arguments, summary, ticket=ticket or ticket_of(id))
