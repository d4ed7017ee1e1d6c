"""A sample shop whose credit and parcel a reviewer can edit."""

import pytest

from approvals.lifecycle.deciding.editing import edit
from tests.fakes.mcp import McpFake

TEXT = {"type": "string"}
ITEM = {"type": "object", "properties": {"sku": TEXT, "count": {"type": "integer", "minimum": 1}}}
ADDRESS = {"type": "object", "properties": {"street": TEXT, "country": TEXT}}
PARCEL = {
    "order_id": TEXT,
    "speed": {"type": "string", "enum": ["standard", "express"]},
    "carrier": TEXT,
    "address": ADDRESS,
    "items": {"type": "array", "items": ITEM},
    "note": TEXT,
}
TOOLS = """
[tools.get_order]
connector = "shop"
effect = "read"

[tools.credit_order]
connector = "shop"
effect = "irreversible"
target = "order_id"
owner = "facts.order.customer"
money = { amount = "amount", fixed_currency = "USD", available = "facts.order.total" }
editable = ["amount", "order_id"]
facts.order = { read = "get_order", with = { order_id = "arguments.order_id" } }

[tools.send_parcel]
connector = "shop"
effect = "irreversible"
target = "order_id"
owner = "facts.order.customer"
sensitive = ["address.street"]
fixed = { "address.country" = "NL" }
editable = ["speed", "address", "items", "note"]
guidance = "Express is only for parcels that we lost."
facts.order = { read = "get_order", with = { order_id = "arguments.order_id" } }

[[rules]]
name = "Sent at the usual speed"
tools = ["send_parcel"]
when = "arguments.speed == 'express'"
warn = "Express costs three times as much."
"""


@pytest.fixture
def shop(world):
    with McpFake() as fake:
        fake.add_order("ord_1")
        fake.add_order("ord_2", total=3000)
        fake.add_order("ord_3", customer="cus_2")
        fake.parcels = []
        fake.add_tool("send_parcel", lambda **parcel: fake.parcels.append(parcel) or {}, PARCEL)
        world.configure(fake.table() + TOOLS)
        world.grant("credit_order", "send_parcel")
        yield fake


def credit(world, amount=2500, order_id="ord_1", **options):
    return world.stage("credit_order", order_id=order_id, amount=amount, **options)


def parcel(world):
    return world.stage(
        "send_parcel",
        order_id="ord_1",
        speed="standard",
        carrier="post",
        address={"street": "Quay 7"},
        items=[{"sku": "mug", "count": 1}, {"sku": "tea", "count": 2}],
        note="Sorry for the wait.",
    )


def edited(action, by, reason="The customer wrote again.", **changes):
    arguments = action.arguments | changes
    return edit(action.id, by=by, digest=action.digest, arguments=arguments, reason=reason)
