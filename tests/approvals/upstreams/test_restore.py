import pytest

from approvals.audit.working_rows import compare_actions
from approvals.controls import pauses
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.enforcement import recheck
from approvals.lifecycle.sending.leases import take_lease
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models import Pause
from approvals.values.actors import SHELL
from approvals.values.errors import Invalid
from console.stack.backups import start_afresh
from tests.approvals.upstreams.shop import TOOLS


def restore_and_resume():
    start_afresh("Restored.", outside_checkpoint="")
    pauses.resume(Pause.objects.in_force().get().pk, by=SHELL)


def codes(action):
    return [warning["code"] for warning in action.warnings]


def test_what_may_have_been_sent_since_the_backup_goes_back_to_people(world, shop):
    for order in ("ord_2", "ord_3"):
        shop.add_order(order)
    approved = world.approve(world.stage("cancel_order", order_id="ord_1"))
    waiting = world.stage("cancel_order", order_id="ord_2")
    reversible = world.stage("credit_order", order_id="ord_3", amount=100)
    refund = world.approve(world.refund())

    restore_and_resume()
    restore_and_resume()

    for action in (approved, waiting, reversible):
        action = recheck(world.run(action).id)
        assert (action.state, codes(action), action.attempt_count) == ("pending", ["maybe_sent"], 0)
    # Its provider is asked before it is sent.
    assert world.run(refund).state == "succeeded"

    with pytest.raises(Invalid, match="Write why"):
        world.approve(world.fresh(approved))
    again = world.approve(world.fresh(approved), reason="The order is still open there.")
    assert world.run(again).state == "succeeded"
    assert compare_actions() == 4


def test_so_does_one_that_a_worker_had_just_taken(world, shop):
    action = world.approve(world.stage("cancel_order", order_id="ord_1"))
    assert take_lease(world.fresh(action))

    restore_and_resume()
    world.pass_time(minutes=5)
    sweep()

    action = world.run_when_due(world.run(action))
    assert (action.state, codes(action), action.first_sent_at) == ("pending", ["maybe_sent"], None)


def test_lowering_its_amount_does_not_shed_the_warning(world, shop):
    world.configure(shop.table() + TOOLS + 'money = { amount = "amount", fixed_currency = "USD" }')
    action = world.stage("credit_order", order_id="ord_1", amount=100)
    restore_and_resume()

    lower = amend(action.id, by=world.analyst, digest=action.digest, amount=50)

    assert (lower.state, codes(lower)) == ("pending", ["maybe_sent"])
    with pytest.raises(Invalid, match="Write why"):
        world.approve(lower)
