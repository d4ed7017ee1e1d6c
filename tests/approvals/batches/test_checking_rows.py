from datetime import timedelta

import pytest

from approvals.agents.batch_view import view_of_batch
from approvals.batches import checking, deciding
from approvals.batches.receiving import Item
from approvals.models import Action
from tests.approvals.audit.integrity import integrity_problem
from tests.approvals.batches.sending import (
    actions_of,
    approved,
    checked,
    paid_out,
    refund_item,
    sent,
    states_of,
    tended,
)


def tag_item(world, tag="outage", payment=None):
    payment = payment or world.payment()
    return Item(f"{payment}-{tag}", {"transaction_id": payment, "tag": tag})


def test_rows_on_one_payment_are_checked_in_order_whichever_id_names_it(world):
    charge = world.payment(6000, at=world.stripe, payment_intent="pi_1")
    amounts = [("pi_1", 4000), (charge, 3000), ("pi_1", 2000), (charge, 1)]
    batch = checked(world, [refund_item(world, id, amount) for id, amount in amounts])
    assert states_of(batch) == ["pending", "exceeds_refundable", "pending", "exceeds_refundable"]
    assert batch.totals == {"USD": 6000}
    assert world.story(actions_of(batch)[0]) == ["staged"]
    assert not integrity_problem()


def test_a_provider_that_is_briefly_down_refuses_nothing(world):
    batch = sent(world, [refund_item(world), refund_item(world)])
    world.office.fault("check", "500")
    assert (tended(batch).held_by, batch.checked_at) == ("provider_unavailable", None)
    assert view_of_batch(batch).counts["refused"] == 0
    assert states_of(tended(batch)) == ["pending", "pending"]
    assert not batch.held_by


def test_a_row_that_never_gets_an_answer_is_refused_and_the_rest_go_on(world, monkeypatch):
    monkeypatch.setattr(checking, "MAX_WAIT_FOR_A_ROW", timedelta())
    world.office.fault("check", "500")
    batch = checked(world, [refund_item(world), refund_item(world)])
    assert states_of(batch) == ["provider_unavailable", "pending"]


def test_a_worker_that_dies_between_staging_a_row_and_noting_it_loses_nothing(world, monkeypatch):
    def die(*_, **__):
        raise KeyboardInterrupt

    batch = sent(world, [refund_item(world), refund_item(world)])
    with monkeypatch.context() as patch:
        patch.setattr(checking, "_settle", die)
        with pytest.raises(KeyboardInterrupt):
            tended(batch)
    assert [row.status for row in tended(batch).rows.all()] == ["staged", "staged"]
    assert Action.objects.count() == 2


def test_rows_that_were_sent_before_are_shown_as_that_and_not_covered(world):
    alone = world.refund(key="alone")
    old = refund_item(world)
    first = checked(world, [old])
    changed = old._replace(arguments=old.arguments | {"amount": 1})
    new = refund_item(world)
    items = [Item("alone", alone.arguments), old, changed, new, new]
    second = checked(world, items, case={"summary": "The same file, once more."})
    statuses = [row.status for row in second.rows.order_by("number")]
    assert statuses == ["repeated", "repeated", "refused", "staged", "repeated"]
    assert second.totals == {"USD": 2550}

    paid_out(approved(second, world.analyst))
    assert [refund["payment"] for refund in world.office.refunds] == [
        new.arguments["transaction_id"]
    ]
    assert (states_of(first), world.fresh(alone).state) == (["pending"], "pending")


def test_reversible_rows_run_unreviewed_but_only_once_all_are_checked(world):
    payment = world.payment()
    items = [tag_item(world, "first", payment), tag_item(world), tag_item(world, "last", payment)]
    batch = sent(world, items, tool="tag_transaction")
    checking.check_some(batch)
    first = actions_of(paid_out(batch))[0]
    assert world.run_when_due(first).state == "approved"
    assert states_of(paid_out(tended(batch))) == ["succeeded"] * 3
    assert world.office.tag_of(payment) == "last"
    assert batch.finished_at


def test_a_row_approved_alone_waits_for_the_total_even_if_it_falls_due(world):
    world.configure('[[rules]]\nname = "Large"\nover = { USD = "50" }\napprovals = 2')
    batch = sent(world, [refund_item(world), refund_item(world)])
    checking.check_some(batch)
    first = world.approve(actions_of(batch)[0])
    Action.objects.filter(id=first.id).update(due_at=first.created_at)
    assert (world.run(first).state, world.office.executions) == ("approved", 0)
    tended(batch)
    assert (world.fresh(first).state, world.fresh(first).approvals_needed) == ("pending", 2)


def test_a_stop_while_checking_stages_no_more(world):
    batch = sent(world, [refund_item(world) for _ in range(3)])
    checking.check_some(batch)
    deciding.stop(batch.id, by=world.analyst)
    # A worker that has not heard of it yet.
    checking.check_some(batch)
    assert states_of(paid_out(tended(batch))) == ["cancelled", "batch_stopped", "batch_stopped"]
    assert batch.finished_at
