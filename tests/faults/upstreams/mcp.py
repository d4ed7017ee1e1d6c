"""An MCP server that pays whatever it is asked to, as often as it is asked."""

from tests.fakes.mcp import McpFake
from tests.faults.providers import TIMEOUT, Unreliable

TOOLS = """
[tools.get_order]
connector = "mcp"
effect = "read"

[tools.refund_order]
connector = "mcp"
effect = "irreversible"
target = "order_id"
owner = "facts.order.customer"
money = { amount = "amount", fixed_currency = "USD", available = "facts.order.total - facts.order.credited" }
failed_when = "reply.text.startsWith('Declined')"
done_when = "arguments.ticket in facts.order.tickets"

[tools.refund_order.facts]
order = { read = "get_order", with = { order_id = "arguments.order_id" } }
"""  # noqa: E501


class Shop(Unreliable, McpFake):
    """It keeps sessions and answers as an event stream, which gives a client most to get wrong."""

    tool = "refund_order"
    takes_one_call = True

    def __init__(self, injected):
        super().__init__(injected, revision="2025-11-25", events=True)
        takes = {"order_id": "string", "amount": "integer", "ticket": "string"}
        self.add_tool(self.tool, self._refund, takes)

    @staticmethod
    def arguments(key, payment, cents):
        return {"order_id": payment, "amount": cents, "ticket": key}

    @staticmethod
    def terms(arguments):
        return arguments["order_id"], arguments["amount"]

    def configuration(self):
        return self.table("mcp", timeout=f"{TIMEOUT}s") + TOOLS

    def add_payment(self, id, cents, currency, customer):
        self.add_order(id, cents, customer, currency=currency, tickets=[])

    @property
    def refunds(self):
        return [
            {
                "reference": f"mcp_{number}",
                "action_id": call.action_id,
                "payment": call.arguments["order_id"],
                "amount": call.arguments["amount"],
                "status": "succeeded",
            }
            for number, call in enumerate(list(self.ledger))
        ]

    def serve(self, handler, respond):
        # Nobody reads it here, and it would grow with every message of a long run.
        self.messages.clear()
        self.serve_as(handler, handler.action_id, respond)

    def arrive(self, step):
        return super().arrive(step if step == "execute" else "check")

    def run(self, call):
        if call.tool == self.tool:
            self.book(call.action_id)
        return super().run(call)

    def _refund(self, order_id, amount, ticket):
        order = self.orders[order_id]
        order["credited"] += amount
        order["tickets"].append(ticket)
        return {"refunded": amount}
