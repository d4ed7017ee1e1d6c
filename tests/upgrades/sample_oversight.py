"""What the scheduler, the background workers and compliance staff leave behind."""

from contextlib import suppress

from agents_api import operations
from approvals.agents.calls import count_refused
from approvals.audit.exports import stored
from approvals.audit.exports.writing import ExportRequest
from approvals.audit.hourly import check_hourly
from approvals.audit.live import check_log
from approvals.compliance import legal_holds
from approvals.compliance.erasure import request_erasure
from approvals.lifecycle import pins
from approvals.models.reconciliation import Finding
from approvals.outbox.delivery import deliver_due
from approvals.reconciliation import findings, runs
from approvals.rollups.approver_totals import merge_approver_totals
from approvals.rollups.budget_totals import update_budget_totals
from approvals.rollups.tallies import update_tallies
from approvals.runtime import health
from approvals.tasks.schedule import start_background_jobs
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal


def calls(world, providers):
    operations.list_tools(world.caller)
    operations.read(world.caller, "get_order", {"order_id": "ord_waiting"})
    world.office.fault("read", "500")
    with suppress(Refusal):
        operations.read(world.caller, "lookup_transaction", {"transaction_id": world.payment()})
    world.office.clear_faults()
    count_refused("unauthenticated")
    providers.shop.tools["cancel_order"]["description"] = "Cancel an order, and refund it."
    pins.watch("shop")


def compliance(world):
    by = world.compliance
    legal_holds.place("cus_open", by=by.actor, reference="Matter 7")
    request_erasure("cus_open", by=by.actor, reference="Ticket 2")
    world.office.refund_in_dashboard(world.payment(), 100)
    runs.reconcile(by=SHELL)
    findings.explain(Finding.objects.earliest("id").id, by=by, note="Paid at the till.")
    runs.reconcile_hourly()
    export = stored.queue_export(ExportRequest(kind="register", format="csv"), by=by)
    stored.run_next_export()
    return {"export": str(export.id)}


def background_work(world):
    """The last refund comes after it, so some roll-ups are left with changes to take in."""
    deliver_due()
    update_tallies()
    update_budget_totals()
    merge_approver_totals()
    health.beat(health.SCHEDULER)
    start_background_jobs()
    for check in (check_log(), check_hourly()):
        assert check.passed, check.message
    world.paid_refund()
