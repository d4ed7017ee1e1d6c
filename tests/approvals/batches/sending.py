"""Send batches, and do here what the workers would do for them."""

from itertools import count

from django.db.models.functions import Now

from approvals.batches import deciding, sending, tending
from approvals.batches.clean_rows import shown_now
from approvals.batches.receiving import Item, receive
from approvals.models.batches import Batch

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


def tended(batch):
    """Until there is nothing left to check, apply or cancel, or the provider makes it rest."""
    Batch.objects.filter(id=batch.id).update(due_at=Now())
    while tending.due_batches().filter(id=batch.id).exists():
        tending.tend(batch.id)
    batch.refresh_from_db()
    return batch


def checked(world, items, **options):
    return tended(sent(world, items, **options))


def mixed(world, **options):
    """Rows 1, 3 and 4 are clean, 2 is a duplicate of 1, and 5 and 6 are refused."""
    payment = world.payment()
    items = [refund_item(world, payment), refund_item(world, payment), refund_item(world)]
    items += [refund_item(world, None, 1000, "EUR"), refund_item(world, "txn_missing")]
    return checked(world, [*items, Item(f"row-{next(_numbers)}", "nonsense")], **options)


def form_of(batch):
    shown = shown_now(batch)
    return {"rows": shown.packed, "digest": shown.digest}


def approved(batch, by, form=None, **options):
    deciding.approve(batch.id, by=by, **(form or form_of(batch)), **options)
    return tended(batch)


def paid_out(batch):
    while sending.in_line(batch.id).exists() and not sending.is_held_back(batch.id):
        sending.send(batch.id)
    tending.wake_batches()
    batch.refresh_from_db()
    return batch


def actions_of(batch):
    return [row.action for row in batch.rows.select_related("action").order_by("number")]


def states_of(batch):
    rows = batch.rows.select_related("action").order_by("number")
    return [row.code or row.action.state for row in rows]
