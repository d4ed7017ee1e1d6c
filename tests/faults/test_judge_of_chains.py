"""The judge finds a follower that went out of turn, by the times in the providers' ledgers."""

import pytest

from tests.faults.books import Books
from tests.faults.evidence import Decision


@pytest.fixture
def books():
    books = Books()
    books.pay("a", 1000, "first", at=2)
    books.pay("b", 1000, "first", at=4, after="a")
    assert books.breached == []
    return books


def test_a_follower_may_not_be_sent_while_its_predecessor_is_still_pending_there(books):
    books.booked_at["a"] = 5
    assert books.breached == ["followers out of turn"]


def test_a_follower_may_not_be_paid_without_its_predecessor(books):
    books.unpay("a", "rejected")
    assert books.breached == ["followers out of turn"]


@pytest.mark.parametrize("status", ["failed", "submitted"])
def test_only_a_refund_that_succeeded_lets_a_follower_go(books, status):
    books.refunds[0]["status"] = status
    books.end_as("a", status)
    assert books.breached == ["followers out of turn"]


def test_a_call_out_of_turn_is_a_breach_though_it_paid_nothing(books):
    books.unpay("b", "unknown")
    books.first_write_at["b"] = 1.5
    assert books.breached == ["followers out of turn"]


@pytest.mark.parametrize(
    ("replaced", "at", "breached"),
    [
        ("a", 3, []),
        ("a", 5, ["followers out of turn"]),
        ("b", 3, []),
        ("b", 1.5, ["followers out of turn"]),
    ],
)
def test_a_replacement_takes_its_originals_place_in_the_chain(books, replaced, at, breached):
    books.unpay(replaced, "superseded")
    books.told.decisions.append(Decision(replaced, "third", "amend", 500))
    books.pay("new", 500, "first", amends=replaced, at=at)
    assert books.breached == breached


@pytest.mark.parametrize(
    ("state", "breached"),
    [("unknown", []), ("approved", ["lost actions"]), ("rejected", ["lost actions"])],
)
def test_a_follower_may_be_left_waiting_only_behind_an_action_in_doubt(books, state, breached):
    books.unpay("b", "approved")
    books.unpay("a", state)
    assert books.breached == breached
