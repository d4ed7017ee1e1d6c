"""A built-in tool takes facts of its own beside its connector's."""

from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.tools.facts import missing_from

SETTLEMENT = """
[tools.refund_payment.facts.payment]
read = "lookup_transaction"
with = { transaction_id = "arguments.transaction_id" }

[tools.refund_payment.facts.half]
value = "facts.amount_paid / 2"
"""


def test_a_refund_gets_a_fact_from_another_read_and_one_worked_out_from_its_own(world):
    world.configure(SETTLEMENT)
    _, _, caller = world.add_agent("refunds-only", ["refund_payment"])
    payment = world.payment(9000)
    action = world.refund(payment, caller=caller)
    assert action.facts["payment"]["transaction_id"] == payment
    assert (action.facts["amount_paid"], action.facts["half"]) == (9000, 4500)
    assert world.run(world.approve(action)).state == "succeeded"


def test_a_fact_that_cannot_be_read_is_missing_until_it_can(world):
    world.configure(SETTLEMENT)
    world.office.fault("read", "500")
    action = world.refund()
    assert "payment" not in action.facts
    assert "HTTP 500" in missing_from(action.facts)["payment"]
    assert missing_from(refresh_facts(action.id).facts) == {}
