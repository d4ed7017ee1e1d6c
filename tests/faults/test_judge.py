"""The judge finds each kind of breach in evidence that is otherwise in order."""

import pytest

from tests.faults.books import Books
from tests.faults.evidence import Decision
from tests.faults.plan import FAULTS, Batch, Case, Chain, Fault, plan


@pytest.fixture
def books():
    books = Books()
    books.pay("a", 60_000, "first", "second")
    assert books.breached == []
    return books


def test_a_second_refund_for_one_action_is_a_double_effect(books):
    books.refunds.append({**books.refunds[0], "reference": "rf_again"})
    assert books.breached == ["double effects"]


def test_a_second_call_to_a_provider_that_takes_one_is_a_breach_though_it_paid_once(books):
    books.calls["a"] = 1
    assert books.breached == []
    books.calls["a"] = 2
    assert books.breached == ["calls sent twice"]


def test_an_unapproved_call_is_a_breach_though_it_paid_nothing(books):
    books.calls["b"] = books.first_write_at["b"] = 1
    books.events.add(("b", "action.sent", ""))
    assert books.breached == ["effects without approval"]


def test_paying_an_action_and_its_amendment_is_a_double_effect(books):
    books.told.decisions.append(Decision("a", "third", "amend", 30_000, answer="unanswered"))
    books.pay("a-2", 30_000, "first", "second", amends="a")
    assert books.breached == ["double effects"]


@pytest.mark.parametrize(
    "change", [{"reviewer": "first"}, {"answer": "refused"}, {"sent_at": 3}], ids=str
)
def test_an_approval_counts_only_from_another_person_unrefused_and_in_time(books, change):
    books.decide_instead(**change)
    assert books.breached == ["effects without approval"]


def test_an_approval_that_got_no_answer_may_have_been_taken(books):
    books.decide_instead(answer="unanswered")
    assert books.breached == []


def test_a_refund_of_another_amount_was_not_approved(books):
    books.refunds[0]["amount"] += 1
    assert books.breached == ["effects without approval"]


def test_splitting_a_refund_under_the_threshold_needs_a_second_approver_too(books):
    books.pay("b", 30_000, "first")
    assert books.breached == []
    books.pay("c", 30_000, "second")
    assert books.breached == ["effects without approval"]


def test_an_accepted_action_that_is_gone_is_lost(books):
    books.told.states.append(("b", "pending"))
    assert books.breached == ["lost actions"]


def test_an_approved_action_that_never_ran_is_lost(books):
    books.refunds.clear()
    books.end_as("a", "approved")
    assert books.breached == ["lost actions"]


def test_a_retry_that_is_refused_has_lost_its_action(books):
    books.told.refused.append(("a", "exceeds_refundable", True))
    assert books.breached == ["lost actions"]


def test_a_rejection_that_was_taken_must_stand(books):
    books.told.decisions.append(Decision("a", "third", "reject"))
    assert books.breached == ["lost actions"]


@pytest.mark.parametrize("state", ["failed", "cancelled", "rejected", "submitted"])
def test_only_succeeded_and_unknown_agree_with_a_paid_refund(books, state):
    books.end_as("a", "unknown")
    assert books.breached == []
    books.end_as("a", state)
    assert books.breached == ["contradicted states"]


def test_succeeded_needs_a_refund_at_the_provider(books):
    books.refunds.clear()
    assert books.breached == ["contradicted states"]


def test_telling_an_agent_that_a_paid_refund_failed_counts_though_it_is_mended_later(books):
    books.told.states.append(("a", "failed"))
    assert books.breached == ["contradicted states"]


def test_refunds_may_not_add_up_to_more_than_the_payment(books):
    books.pay("b", 140_001, "first", "second")
    assert books.breached == ["over-refunded payments"]


@pytest.mark.parametrize("type", ["staged", "approval_given", "sent", "succeeded"])
def test_each_step_of_a_refund_must_be_in_the_log(books, type):
    books.events = {event for event in books.events if event[1] != f"action.{type}"}
    assert books.breached == ["faults in the log"]


def test_the_log_must_verify(books):
    books.log_problem = "Event 7 was changed."
    assert books.breached == ["faults in the log"]


def test_the_seed_decides_the_plan_and_every_kind_of_fault_is_in_it():
    steps = plan(7, actions=100, faults=30)
    assert steps == plan(7, actions=100, faults=30) != plan(8, actions=100, faults=30)
    assert sum(step.sure_actions for step in steps if not isinstance(step, Fault)) >= 100
    assert {type(step) for step in steps} == {Case, Chain, Batch, Fault}
    faults = [step.kind for step in steps if isinstance(step, Fault)]
    assert (len(faults), set(faults)) == (30, set(FAULTS))


def test_an_http_500_fails_the_run(books):
    books.server_errors = 1
    assert books.breached == ["server errors"]
