"""An MCP server with orders, parcels and notes, gated with no code."""

import pytest

from approvals.access import tokens
from approvals.values.errors import Refusal
from tests.fakes.mcp import ToolError

READS = """
[tools.get_order]
connector = "shop"
effect = "read"
owner = "result.customer"

[tools.get_parcel]
connector = "shop"
effect = "read"

[tools.get_notes]
connector = "shop"
effect = "read"
not_found_when = "reply.text.startsWith('No notes')"
"""
OWNER = 'owner = "facts.order.customer"\n'
DONE = "done_when = \"facts.order.status == 'cancelled'\"\n"
ORDER = 'order = { read = "get_order", with = { order_id = "arguments.order_id" } }\n'
NOTES = 'notes = { read = "get_notes", with = { about = "facts.order.customer" } }\n'


def refusal_of(function, *arguments, **options):
    with pytest.raises(Refusal) as caught:
        function(*arguments, **options)
    return caught.value


class Shop:
    def __init__(self, world, fake):
        self.world, self.fake = world, fake
        self.notes = {"cus_1": ["Asked twice before."]}
        self.parcels = {"par_1": "packed", "par_2": "shipped"}
        fake.add_order("ord_1", parcels=list(self.parcels))
        fake.add_order("ord_2", customer="cus_2")
        fake.add_tool("get_parcel", self._parcel, {"id": "string"}, read_only=True)
        fake.add_tool("get_notes", self._notes, {"about": "string"}, read_only=True)

    def text(self, keys, facts, extra="", reads=READS):
        cancel = 'connector = "shop"\neffect = "irreversible"\ntarget = "order_id"'
        tool = f"[tools.cancel_order]\n{cancel}\n{keys}\n[tools.cancel_order.facts]\n{facts}"
        return f"{self.fake.table()}{reads}\n{tool}\n{extra}"

    def configure(self, keys=OWNER, facts=ORDER, extra="", reads=READS):
        self.world.configure(self.text(keys, facts, extra, reads))
        self.world.grant("cancel_order")

    def cancel(self, order_id="ord_1", **options):
        return self.world.stage("cancel_order", order_id=order_id, **options)

    def send(self, action=None):
        return self.world.run(self.world.approve(action or self.cancel(), reason="Checked."))

    def answer_with(self, function):
        self.fake.add_tool("cancel_order", function, {"order_id": "string"})

    def token(self, customer):
        _, _, host = self.world.add_agent("chat", self.world.agent.grants, per_customer=True)
        return tokens.authenticate(tokens.mint(host, customer=customer)[0])

    def _parcel(self, id):
        if id not in self.parcels:
            raise ToolError("The carrier is not answering.")
        return {"status": self.parcels[id]}

    def _notes(self, about):
        if isinstance(notes := self.notes.get(about, "No notes."), Exception):
            raise notes
        return notes
