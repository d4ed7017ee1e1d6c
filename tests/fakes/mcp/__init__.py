"""An MCP server on loopback with its own ledger. It is written without the SDK, so it can lie.

    with McpFake() as shop:
        shop.add_order("ord_1", total=5000, customer="cus_1")
        world.configure(shop.table("shop") + '[tools.get_order]\\nconnector = "shop" ...')

It starts with `get_order`, `cancel_order` and `credit_order`. `add_tool` adds or replaces one, and
`tools[name]` is the listed definition, to change or delete while it runs. `calls` holds every
call that arrived, and `ledger` every write that ran. `fault(step, kind)` scripts a failure of the
step "list", "read" or "execute", and `before(step, hook)` runs something first.
"""

import json
import sys
import threading
from pathlib import Path

from tests.fakes.mcp.wire import FAULTS, MODERN, Handler
from tests.fakes.provider import FakeProvider


class ToolError(Exception):
    """Raised by a tool, it becomes a result with `isError`."""


class Raw(dict):
    """Returned by a tool, it is the whole MCP result."""


class McpFake(FakeProvider):
    def __init__(self, port=0, *, revision=MODERN, token=None, events=False, page_size=100):
        """An older `revision` keeps sessions. With `events` it answers as an event stream."""
        super().__init__(Handler, port)
        self.revision, self.token, self.events, self.page_size = revision, token, events, page_size
        self.path = "/mcp"
        self.endpoint = self.url + self.path
        self.tools, self._functions, self._writes = {}, {}, set()
        self.calls, self.ledger = [], []
        # Every JSON-RPC message that arrived, the open sessions, and each stdio copy that started.
        self.messages, self.sessions, self.started = [], set(), []
        # Requests to make of a stdio client during each call, and methods that end the program.
        self.asks, self.fatal_methods = {}, set()
        self.orders = {}
        self._lock = threading.RLock()
        order = {"order_id": "string"}
        self.add_tool("get_order", self._order, order, read_only=True)
        self.add_tool("cancel_order", self._cancel, order)
        self.add_tool("credit_order", self._credit, {**order, "amount": "integer"})

    def command(self, *options):
        bridge = str(Path(__file__).with_name("bridge.py"))
        return [sys.executable, "-IS", bridge, self.url.removeprefix("http://"), *options]

    def table(self, name="shop", *, stdio=False, timeout="10s"):
        way = f"command = {json.dumps(self.command())}" if stdio else f'url = "{self.endpoint}"'
        return f'\n[connectors.{name}]\nkind = "mcp"\n{way}\ntimeout = "{timeout}"\n'

    def add_tool(self, name, function, arguments=None, *, read_only=False, **definition):
        """`arguments` maps each required name to a JSON type or a schema.

        The function returns text, a JSON value (sent as text) or `Raw`, or raises `ToolError`.
        """
        properties = {
            key: {"type": kind} if isinstance(kind, str) else kind
            for key, kind in (arguments or {}).items()
        }
        self.tools[name] = {
            "name": name,
            "description": f"{name.replace('_', ' ').capitalize()}.",
            "inputSchema": {"type": "object", "properties": properties, "required": [*properties]},
            **({"annotations": {"readOnlyHint": True}} if read_only else {}),
            **definition,
        }
        self._functions[name] = function
        (self._writes.discard if read_only else self._writes.add)(name)

    def add_order(self, order_id, total=10000, customer="cus_1", **more):
        order = {"id": order_id, "customer": customer, "status": "open", "currency": "USD"}
        self.orders[order_id] = {**order, "total": total, "credited": 0, **more}
        return order_id

    def fault(self, step, kind, times=1):
        assert step in ("list", "read", "execute"), step
        assert kind in FAULTS, kind
        self._faults[step].extend([kind] * times)

    def serve(self, handler, respond):
        respond()

    def step_of(self, tool):
        return "execute" if tool in self._writes else "read"

    def run(self, call):
        with self._lock:
            try:
                value = self._functions[call.tool](**call.arguments)
            except ToolError as error:
                return {"content": [{"type": "text", "text": str(error)}], "isError": True}
            if call.tool in self._writes:
                self.ledger.append(call)
            if isinstance(value, Raw):
                return dict(value)
            text = value if isinstance(value, str) else json.dumps(value)
            return {"content": [{"type": "text", "text": text}]}

    def _order(self, order_id):
        if order_id not in self.orders:
            raise ToolError(f"There is no order {order_id}.")
        return self.orders[order_id]

    def _cancel(self, order_id):
        self._order(order_id)["status"] = "cancelled"
        return self.orders[order_id]

    def _credit(self, order_id, amount):
        order = self._order(order_id)
        if amount > order["total"] - order["credited"]:
            raise ToolError("Error: that is more than is left on the order.")
        order["credited"] += amount
        return order
