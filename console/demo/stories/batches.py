"""Many refunds of one kind, decided at once."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from approvals.batches import deciding, receiving, sending, tending
from approvals.batches.clean_rows import shown_now
from approvals.models.batches import Batch
from approvals.values.money import Money
from console.demo.desk import Desk, person


def finished(desk: Desk) -> None:
    summary = "A storm held up these express parcels. Each gets its delivery charge back."
    batch = _received(desk, "Late express deliveries", summary, _refunds(desk, range(4001, 4007)))
    desk.pause(20, 40)
    shown = shown_now(batch)
    deciding.approve(batch.id, by=person("senior"), rows=shown.packed, digest=shown.digest)
    _tend(batch)
    while sending.in_line(batch.id).exists() and not sending.is_held_back(batch.id):
        sending.send(batch.id)
    desk.date_refunds()
    tending.wake_batches()


def waiting(desk: Desk) -> None:
    """One row is refused, and one needs a look of its own."""
    rows = _refunds(desk, range(4101, 4113))
    rows[4]["transaction_id"] = "txn_sample_0000"
    desk.chargeback(rows[8]["transaction_id"], "product_not_received")
    summary = "Free delivery was advertised at the weekend, but checkout still charged for it."
    _received(desk, "Delivery charged by mistake", summary, rows)


def write_sample_file(desk: Desk, path: Path) -> None:
    """A spreadsheet of refunds that nobody has asked for yet."""
    rows = _refunds(desk, range(4201, 4209))
    with path.open("w", newline="", encoding="utf-8") as file:
        sheet = csv.DictWriter(file, rows[0])
        sheet.writeheader()
        sheet.writerows(row | {"amount": Money(row["amount"], "GBP", 2).major} for row in rows)


def _refunds(desk: Desk, orders: Iterable[int]) -> list[dict[str, Any]]:
    return [
        {
            "transaction_id": desk.payment(
                order, "kitchenware, with delivery", f"GBP {40 + order % 37}.00", customer=order
            ),
            "amount": (495, 695, 895)[order % 3],
            "currency": "GBP",
            "reason": "requested_by_customer",
        }
        for order in orders
    ]


def _received(desk: Desk, name: str, summary: str, rows: list[dict[str, Any]]) -> Batch:
    link = {"label": "Incident report", "url": "https://help.example.com/incidents"}
    batch, _ = receiving.receive(
        desk.callers["billing-bot"],
        idempotency_key=f"sample-{name}",
        tool="refund_payment",
        case={"summary": summary, "evidence": [link]},
        items=[receiving.Item(f"delivery-{row['transaction_id']}", row) for row in rows],
        name=name,
    )
    _tend(batch)
    return batch


def _tend(batch: Batch) -> None:
    """Take a worker's turns until it has nothing left to do."""
    while tending.due_batches().filter(id=batch.id).exists():
        tending.tend(batch.id)
