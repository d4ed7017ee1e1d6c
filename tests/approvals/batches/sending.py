"""Send batches, and do here what the workers would do for them."""

from itertools import count

from approvals.batches.receiving import Item, receive

CASE = {"summary": "The outage of 3 March."}
_numbers = count(1)


def refund_item(world, payment=None, amount=2550, currency="USD", key=None, **more):
    arguments = {
        "transaction_id": payment or world.payment(max(10000, amount), currency),
        "amount": amount,
        "currency": currency,
        "reason": "requested_by_customer",
    }
    return Item(key or f"row-{next(_numbers)}", arguments | more)


def sent(world, items, *, key=None, tool="refund_payment", caller=None, case=CASE, **more):
    key = key or f"batch-{next(_numbers)}"
    caller = caller or world.caller
    return receive(caller, idempotency_key=key, tool=tool, case=case, items=items, **more)[0]
