"""`done_when`, what a reply means, and following a write to its end."""

import pytest

from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.lifecycle.sending import recovery
from tests.approvals.facts.shop import DONE, OWNER, refusal_of
from tests.fakes.mcp import ToolError

FAILED = "failed_when = \"reply.text.startsWith('Error')\"\n"
PENDING = """
submitted_when = "reply.json.status == 'PENDING'"
reference = "reply.json.id"
"""
FOLLOW = """
follow.read = "get_parcel"
follow.with = { id = "reference" }
follow.succeeded_when = "result.status == 'returned'"
follow.failed_when = "result.status == 'lost'"
"""


def test_what_is_done_already_is_not_staged_sent_or_claimed(world, shop):
    shop.configure(OWNER + DONE)
    action = shop.cancel()
    shop.fake.orders["ord_1"]["status"] = "cancelled"
    refusal = refusal_of(shop.cancel)
    assert (refusal.status, refusal.code) == (422, "already_done")
    assert "already_done" in [each["code"] for each in refresh_facts(action.id).warnings]

    action = shop.send(action)
    assert (action.state, action.error["code"], shop.fake.ledger) == ("failed", "already_done", [])
    assert recovery.look_up(action.id, by=world.analyst.actor).state == "failed"


def test_it_waits_while_an_outage_hides_whether_it_is_done(shop):
    shop.configure(DONE)
    shop.fake.fault("read", "500", times=2)
    assert (shop.send().state, shop.fake.ledger) == ("approved", [])


def test_after_no_answer_done_when_settles_it_and_false_proves_nothing(world, shop):
    shop.configure(OWNER + DONE)
    shop.fake.fault("execute", "500")
    action = world.run_when_due(shop.send())
    assert (action.state, action.attempt_count) == ("unknown", 1)
    shop.fake.orders["ord_1"]["status"] = "cancelled"
    assert world.run_when_due(action).state == "succeeded"


def test_done_when_credits_no_action_with_what_its_twin_may_have_done(world, shop):
    shop.configure(OWNER + DONE)
    shop.fake.fault("execute", "500")
    first = shop.send()
    assert shop.send().state == "succeeded"
    assert world.run_when_due(first).state == "unknown"


def an_error(words):
    def answer(order_id):
        raise ToolError(words)

    return answer


@pytest.mark.parametrize(
    ("keys", "answer", "state", "words"),
    [
        ("", an_error("Error: too late."), "unknown", "Error: too late."),
        (FAILED, an_error("Error: too late."), "failed", "Error: too late."),
        (FAILED, an_error("It timed out."), "unknown", "It timed out."),
        (FAILED, lambda order_id: "Error: too late.", "failed", "Error: too late."),
        ('failed_when = "reply.json.bad"', lambda order_id: "Fine.", "unknown", "Fine."),
        ('failed_when = "reply.json.bad"', an_error("No."), "unknown", "No."),
        (PENDING, lambda order_id: {"id": "re_1"}, "unknown", "submitted_when could not be"),
        ('submitted_when = "true"', an_error("No."), "unknown", "No."),
    ],
)
def test_a_reply_fails_a_write_only_if_failed_when_surely_says_so(shop, keys, answer, state, words):
    shop.answer_with(answer)
    shop.configure(keys)
    action = shop.send()
    assert action.state == state
    assert words in action.error["message"]


@pytest.mark.parametrize(("status", "state"), [("returned", "succeeded"), ("lost", "failed")])
def test_a_submitted_write_is_followed_by_its_reference(world, shop, status, state):
    shop.answer_with(lambda order_id: {"id": "par_1", "status": "PENDING"})
    shop.configure(PENDING + FOLLOW)
    action = world.run_when_due(shop.send())
    assert (action.state, action.reference, action.attention) == ("submitted", "par_1", "")
    shop.parcels["par_1"] = status
    assert world.run_when_due(action).state == state
    assert len(shop.fake.ledger) == 1


def test_with_nothing_to_read_back_a_person_is_asked_after_three_days(world, shop):
    shop.answer_with(lambda order_id: {"id": 17, "status": "PENDING"})
    shop.configure(PENDING)
    action = world.run_when_due(shop.send())
    assert (action.state, action.reference, action.attention) == ("submitted", "17", "")
    world.pass_time(days=3)
    assert world.run_when_due(action).is_in_doubt
    settled = recovery.settle(action.id, by=world.senior, happened=True, note="By their email.")
    assert settled.state == "succeeded"
