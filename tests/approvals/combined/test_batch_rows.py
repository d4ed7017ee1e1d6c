import pytest

from approvals.batches import checking, deciding
from approvals.batches.receiving import Item
from approvals.controls import configuration
from approvals.controls.restoring import return_doubtful_to_people
from approvals.values.actors import SHELL
from tests.approvals.batches.sending import (
    actions_of,
    approved,
    checked,
    form_of,
    refund_item,
    sent,
    states_of,
    tended,
)
from tests.approvals.combined.transfers import make_editable, transfers
from tests.approvals.lifecycle.editing import TOOLS, edited
from tests.approvals.teams.staffing import FRAUD_QUEUE, member
from tests.approvals.upstreams.shop import accept
from tests.console.review.reading import listed, signed_in, text_of


def credits(*orders):
    return [Item(order, {"order_id": order, "amount": 500}) for order in orders]


def test_a_decision_does_not_reach_rows_whose_tool_was_redefined_after_it(world, shop):
    batch = checked(world, credits("ord_1", "ord_2"), tool="credit_order")
    deciding.approve(batch.id, by=world.analyst, **form_of(batch))
    shop.tools["credit_order"]["description"] = "Credits twice the amount."
    accept(world, shop, TOOLS)

    assert states_of(tended(batch)) == ["pending"] * 2
    assert states_of(approved(batch, world.analyst)) == ["approved"] * 2


def test_a_row_that_an_edit_moves_into_a_confined_queue_is_hidden_with_it(world, bank):
    make_editable(world, FRAUD_QUEUE)
    batch = transfers(world, 2)
    new = edited(actions_of(batch)[1], world.analyst, amount=9876)
    outsider, url = signed_in(world.senior), f"/batches/{batch.id}/"

    page = outsider.get(url)
    assert listed(page) == ["1"]
    shown = page.text + outsider.get(url + "outcome/").getvalue().decode()
    assert "98.76" not in shown
    assert new.id not in shown
    assert listed(signed_in(member(world, "ray", "risk")).get(url)) == ["1", "2"]


@pytest.mark.parametrize(("currencies", "total"), [(["USD"], 0), (["USD", "EUR"], 2550)])
def test_a_row_that_is_edited_to_another_currency_counts_in_that_currency(world, currencies, total):
    table = "[tools.refund_payment]"
    editable = f'{table}\neditable = ["transaction_id", "currency"]'
    configuration.apply(world.config_text().replace(table, editable), by=SHELL)
    dollars, euros = (world.payment(currency=code, customer="cus_1") for code in ("USD", "EUR"))
    others = [refund_item(world, currency=code) for code in currencies]
    batch = checked(world, [refund_item(world, dollars), *others])

    new = edited(actions_of(batch)[0], world.analyst, transaction_id=euros, currency="EUR")

    assert new.batch_total == total
    assert f"€{25.5 + total / 100:.2f}" in text_of(signed_in(world.senior).get("/insights/"))


def test_a_restore_stages_no_unchecked_row_that_may_have_been_carried_out_since(world, shop):
    blind = sent(world, credits("ord_1", "ord_2"), tool="credit_order")
    checking.check_some(blind)
    can_be_looked_up = sent(world, [refund_item(world)])

    return_doubtful_to_people()

    assert states_of(tended(blind)) == ["pending", "maybe_sent"]
    assert not actions_of(blind)[0].with_batch
    assert states_of(tended(can_be_looked_up)) == ["pending"]
