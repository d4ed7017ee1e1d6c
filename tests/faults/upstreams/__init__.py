"""The providers that are gated with no adapter, each through a tool of its own.

One is an `Unreliable` fake with a name in `plan.PROVIDERS`, and has:

- `tool`, and `configuration()`: its connector and tools as TOML
- `arguments(key, payment, cents)` and `terms(arguments)`, which gives the payment and cents back
- `add_payment(id, cents, currency, customer)`
- `refunds`, its ledger: dicts of reference, action_id, payment, amount and status
- a call to `book(action_id)` as it makes a refund
"""

from typing import NamedTuple

from tests.faults.plan import PROVIDERS
from tests.faults.upstreams.mcp import Shop
from tests.faults.upstreams.openapi import Till

UPSTREAMS = {"mcp": Shop, "openapi": Till}


class Terms(NamedTuple):
    payment: str
    amount: int


def asking(key, payment, amount):
    """The tool and arguments with which an agent asks for this refund."""
    for name, upstream in UPSTREAMS.items():
        if payment.startswith(PROVIDERS[name]):
            return {"tool": upstream.tool, "arguments": upstream.arguments(key, payment, amount)}
    arguments = {"transaction_id": payment, "amount": amount, "currency": "USD"}
    return {"tool": "refund_payment", "arguments": {**arguments, "reason": "requested_by_customer"}}


def terms(action):
    arguments = action["arguments"]
    for upstream in UPSTREAMS.values():
        if upstream.tool == action["tool"]:
            return Terms(*upstream.terms(arguments))
    return Terms(arguments["transaction_id"], arguments["amount"])
