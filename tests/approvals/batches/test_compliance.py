from datetime import timedelta

import pytest

from approvals.audit.filters import Filters
from approvals.batches import checking, deciding
from approvals.compliance import legal_holds, retention
from approvals.compliance.erasure import finish_erasures, request_erasure
from approvals.compliance.report import controls_report
from approvals.models.audit import Erasure
from approvals.policy.authority import Limits
from approvals.runtime.clock import database_now
from approvals.values.actors import SHELL
from tests.approvals.audit.integrity import integrity_problem
from tests.approvals.batches.sending import (
    actions_of,
    approved,
    checked,
    mixed,
    paid_out,
    refund_item,
    sent,
    tended,
)
from tests.approvals.compliance.test_controls import ALL_TIME
from tests.approvals.compliance.test_erasure import tables_holding
from tests.console.review.reading import signed_in, text_of

NAME = "Quill"


def with_every_kind_of_row(world, customer):
    """One staged, one refused and one stopped before its turn, each with the name in it."""
    payment = world.payment(customer=customer)
    items = [
        refund_item(world, payment, amount, key=f"{NAME}-{customer}-{amount}")
        for amount in (100, 99999, 200)
    ]
    batch = sent(world, items, name=f"{NAME}.csv", case={"summary": f"For Zoe {NAME}."})
    checking.check_some(batch)
    checking.check_some(batch)
    deciding.stop(batch.id, by=SHELL)
    return paid_out(tended(batch))


@pytest.fixture
def retain(world, monkeypatch):
    world.configure('[retention]\npersonal = "400d"')

    def run(days):
        monkeypatch.setattr(retention, "database_now", lambda: database_now() + timedelta(days))
        return retention.erase_due(by=SHELL)

    return run


def test_an_erasure_leaves_nothing_in_a_batch_and_its_page_still_opens(world):
    batch = with_every_kind_of_row(world, "cus_zoe")
    assert request_erasure("cus_zoe", by=SHELL).done_at
    assert not tables_holding(NAME)
    assert not integrity_problem()
    client = signed_in(world.analyst)
    assert "personal details were erased" in text_of(client.get(f"/batches/{batch.id}/"))
    assert client.get(f"/batches/{batch.id}/outcome/").status_code == 200


def test_an_erasure_waits_for_an_unchecked_row_and_spares_other_customers_rows(world):
    theirs = world.paid_refund(world.payment(customer="cus_zoe")).target
    items = [refund_item(world, theirs, 99999, key=NAME), refund_item(world, "txn_missing")]
    batch = sent(world, items)
    assert not request_erasure("cus_zoe", by=SHELL).done_at
    tended(batch)
    finish_erasures()
    assert Erasure.objects.get().done_at
    assert not tables_holding(NAME)
    assert tended(batch).personal
    assert batch.rows.get(number=2).item


def test_retention_erases_a_batch_when_it_is_due_unless_a_hold_keeps_it(world, retain):
    batch = with_every_kind_of_row(world, "cus_zoe")
    first = actions_of(batch)[0]
    again = refund_item(world, first.target, 100, key=f"{NAME}-cus_zoe-100")
    paid_out(checked(world, [again], name=f"{NAME} again.csv"))
    assert not retain(399)
    hold = legal_holds.place("cus_zoe", by=SHELL, reference="M-1")
    assert not retain(401)
    legal_holds.release(hold.pk, by=SHELL)
    assert retain(401)["batch_rows"] == 1
    assert not tables_holding(NAME)
    assert not retain(401)
    assert not integrity_problem()


def test_the_log_and_the_register_can_be_narrowed_to_a_batch(world):
    batch, _ = mixed(world), mixed(world)
    filters = Filters(action=batch.id)
    assert filters.actions().count() == 4
    assert sorted(filters.events().exclude(type="action.reassessed").values_list("type")) == [
        *[("action.staged",)] * 4,
        *[("batch.checked",), ("batch.received",)],
        *[("call.refused",)] * 2,
    ]


def test_the_controls_report_holds_each_row_to_the_decision_and_the_total(world, monkeypatch):
    def exceptions_after_one_more():
        paid_out(approved(checked(world, [refund_item(world) for _ in "ab"]), world.analyst))
        return [finding.control for finding in controls_report(*ALL_TIME).exceptions]

    assert exceptions_after_one_more() == []
    with monkeypatch.context() as patch:
        patch.setattr(deciding, "record_about", lambda *_: None)
        assert exceptions_after_one_more() == ["batch"] * 2
    world.configure('[approver_limits.analyst]\nper_action = { USD = "30" }')
    monkeypatch.setattr("approvals.policy.authority.limits_of", lambda *_: Limits(None, None))
    assert exceptions_after_one_more()[2:] == ["action_limit"] * 2
