"""What compliance staff did in the past month."""

from approvals.compliance import erasure, legal_holds
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.reconciliation import findings
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SCHEDULER
from console.demo.desk import Desk, person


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
