"""The judge finds a row that was paid without a decision that covered it."""

from dataclasses import replace

import pytest

from tests.faults.books import Books
from tests.faults.evidence import BatchDecision, Decision
from tests.faults.judge import HOLDS_A_BATCH_BACK
from tests.faults.plan import Request


def pay_row(books, number, amount=30_000):
    books.pay(f"r{number}", amount, row=("batch", number))
    books.events.add((f"r{number}", "action.approval_given", "first"))


@pytest.fixture
def books():
    """Each row is under the threshold for two approvers, and their total is over it."""
    books = Books()
    for number in (1, 2):
        pay_row(books, number)
        books.refunds[-1]["payment"] = payment = f"txn_{number}"
        books.payments[payment] = 200_000
        key = f"r{number}"
        books.told.requests[key] = replace(books.told.requests[key], payment=payment)
    books.told.batch_decisions += [
        BatchDecision("batch", name, "approve", (1, 2), sent_at=1) for name in ("first", "second")
    ]
    assert books.breached == []
    return books


@pytest.mark.parametrize(
    "change",
    [
        {"rows": (1,)},
        {"batch": "another"},
        {"kind": "reject"},
        {"reviewer": "first"},
        {"answer": "refused"},
        {"sent_at": 3},
    ],
    ids=str,
)
def test_a_row_needs_as_many_approvals_that_named_it_as_the_batchs_total_asks(books, change):
    books.told.batch_decisions[-1] = books.told.batch_decisions[-1]._replace(**change)
    assert books.breached == ["effects without approval"]


def test_a_row_that_no_form_named_needs_an_approval_of_its_own(books):
    pay_row(books, 3, 1000)
    assert books.breached == ["effects without approval"]
    books.told.decisions.append(Decision("r3", "first", "approve", sent_at=1))
    assert books.breached == []


def test_a_decision_on_the_batch_does_not_cover_a_rows_replacement(books):
    books.unpay("r1", "superseded")
    books.told.decisions.append(Decision("r1", "third", "amend", 500))
    books.pay("new", 500, amends="r1")
    books.events.add(("new", "action.approval_given", "first"))
    assert books.breached == ["effects without approval"]


def test_a_row_that_was_unsent_after_a_stop_must_stay_so(books):
    books.told.stopped["batch"] = ["r2"]
    assert books.breached == ["rows paid after a stop"]
    books.unpay("r2", "cancelled")
    assert books.breached == []


def test_a_row_that_was_never_checked_is_lost(books):
    books.told.requests["r3"] = Request("r3", "txn_1", 1000, 1, False, (), (), row=("batch", 3))
    assert books.breached == ["lost actions"]


def test_a_retry_must_find_its_batch(books):
    books.told.batches += [("batch", "bat_1"), ("batch", "bat_2")]
    assert books.breached == ["lost actions"]


def test_a_row_may_be_left_in_line_only_while_many_others_are_in_doubt(books):
    books.unpay("r2", "approved")
    for number in range(3, 3 + HOLDS_A_BATCH_BACK):
        assert books.breached == ["lost actions"]
        pay_row(books, number)
        books.unpay(f"r{number}", "unknown")
    assert books.breached == []


def test_a_paid_row_must_have_its_approval_in_the_log(books):
    books.events.remove(("r1", "action.approval_given", "first"))
    assert books.breached == ["faults in the log"]
