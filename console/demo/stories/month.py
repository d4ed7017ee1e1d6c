"""The past month, day by day: the routine, and a few things that happened once."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from random import Random

from approvals.audit.sealing import seal
from approvals.compliance import erasure, legal_holds
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.reconciliation import findings
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SCHEDULER
from console.demo.desk import Desk, Story, person
from console.demo.stories import batches, routine, shipments, transfers

DAYS = 30
FIRST_ORDER = 3000
REVIEWERS = ("analyst", "analyst", "analyst2", "analyst2", "senior")

Kind = Callable[[Desk, int], routine.Case]


def held_for_a_claim(desk: Desk) -> None:
    """Old enough for retention to erase, were it not for the hold."""
    payment = desk.payment(2901, "step ladder", "GBP 95.00", customer=2901)
    action = desk.refund(payment, "GBP 95.00", "A rung gave way. The customer says they were hurt.")
    desk.approve(action, "senior")
    desk.pause(20, 40)
    legal_holds.place("cus_sample_2901", by=person("compliance").actor, reference="Sample claim 1")


def forgotten_on_request(desk: Desk) -> None:
    payment = desk.payment(2902, "photo frame", "EUR 24.00", customer=2902)
    desk.approve(desk.refund(payment, "EUR 24.00", "The glass was cracked."), "analyst2")
    desk.pause(20, 40)
    by = person("compliance").actor
    erasure.request_erasure("cus_sample_2902", by=by, reference="Sample request 1")


def left_to_expire(desk: Desk) -> None:
    id = shipments.shipment(desk, 2903, {"JUG-MILK": 1})
    shipments.cancel(desk, id, "changed_mind", "The customer may want to cancel, but is not sure.")


def found_and_explained(desk: Desk) -> None:
    payment = desk.payment(2904, "garden bench", "GBP 180.00", customer=2904)
    refund = {"payment": payment, "amount": 18000, "currency": "GBP", "status": "succeeded"}
    desk.ledger.add("refunds", "rf_sample_at_the_till", **refund)
    desk.date_refunds()
    desk.pause(20, 40)
    reconcile(by=SCHEDULER)
    desk.pause(20, 40)
    note = "Refunded at the shop's till, where the customer returned it. Sample receipt 2904."
    findings.explain(Finding.objects.get(UNEXPLAINED).pk, by=person("compliance"), note=note)


def large_refund(desk: Desk) -> None:
    payment = desk.payment(2905, "oak table", "GBP 780.00", customer=2905)
    action = desk.refund(payment, "GBP 780.00", "The top split within a week, and was collected.")
    desk.pause(20, 40)
    desk.approve(action, "analyst", "senior")


# By how many days ago.
ONE_OFFS: dict[int, Story] = {
    30: held_for_a_claim,
    22: large_refund,
    18: left_to_expire,
    15: found_and_explained,
    12: forgotten_on_request,
    9: transfers.transfer_made,
    6: batches.finished,
}


def days(today: datetime) -> Iterator[tuple[str, datetime, Story]]:
    """Each day's name, start and story. Weekends are quieter."""
    starts = {ago: morning(today, ago) for ago in range(DAYS, 0, -1)}
    dice = Random(DAYS)
    cases = [kind for kind, count in routine.KINDS.items() for _ in range(count)]
    dice.shuffle(cases)
    weights = [1 if start.weekday() >= 5 else 4 for start in starts.values()]
    # Every day has one, and the rest fall where they may.
    falls_on = [*starts, *dice.choices(list(starts), weights, k=max(len(cases) - DAYS, 0))]
    for ago, start in starts.items():
        its_own = {
            FIRST_ORDER + number: kind
            for number, (kind, day) in enumerate(zip(cases, falls_on, strict=False))
            if day == ago
        }
        yield f"day_{ago}", start, partial(_work, its_own, ONE_OFFS.get(ago))


def morning(today: datetime, ago: int) -> datetime:
    return today.replace(hour=9, minute=0) - timedelta(days=ago)


def _work(kinds: dict[int, Kind], one_off: Story | None, desk: Desk) -> None:
    """Agents stage through the morning, and a reviewer then decides it all in one sitting."""
    sweep()
    cases = []
    for order, kind in kinds.items():
        desk.pause(2, 20)
        cases.append(kind(desk, order))
    desk.pause(5, 60)
    reviewer = desk.dice.choice(REVIEWERS)
    for action, reason, code in cases:
        if code:
            desk.reject(action, reviewer, code, reason)
        else:
            desk.approve(action, reviewer, reason=reason)
    if one_off:
        desk.pause(30, 90)
        one_off(desk)
    seal()
