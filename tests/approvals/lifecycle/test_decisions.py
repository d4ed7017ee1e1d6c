import pytest

from approvals.access.agents import revoke_agent, rotate_key, update_agent
from approvals.access.people import update_person
from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding import approving, decisions, screen
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models import Approval
from approvals.values.errors import Conflict, Forbidden, Invalid, NotFound


def rule(body):
    return f'[[rules]]\nname = "The rule"\n{body}\n'


def test_approving_from_an_old_tab_says_who_rejected_it_and_when(world):
    action = world.refund()
    world.reject(action, by=world.senior)

    with pytest.raises(Conflict, match=r"senior already rejected this, on \d+ \w+ \d{4} at"):
        world.approve(action)
    assert world.run_when_due(action).state == "rejected"
    assert world.story(action)[-1] == "decision.refused"


def test_a_decision_is_for_the_exact_payload(world):
    action, other = world.refund(), world.refund()

    with pytest.raises(Conflict):
        approving.approve(action.id, by=world.analyst, digest=other.digest)
    with pytest.raises(Conflict):
        world.approve(action, seen=screen.snapshot(other))
    with pytest.raises(NotFound):
        approving.approve("act_\x00", by=world.analyst, digest="")


@pytest.mark.parametrize("who", ["admin", "compliance"])
def test_only_analysts_and_seniors_decide(world, who):
    action = world.refund()
    for decide in (world.approve, world.reject):
        with pytest.raises(Forbidden):
            decide(action, by=getattr(world, who))


def test_a_person_is_judged_as_they_stand_now(world):
    action = world.refund()
    update_person("analyst", active=False, by=None)

    with pytest.raises(Forbidden):
        world.approve(action, by=world.analyst)


def test_an_agents_owner_cannot_approve_even_after_handing_it_on(world):
    *_, caller = world.add_agent("owned", owner=world.analyst)
    action = world.refund(caller=caller)
    update_agent("owned", grants=["refund_payment"], owner=world.analyst2, by=None)

    for person in (world.analyst, world.analyst2):
        with pytest.raises(Forbidden, match="You own owned"):
            world.approve(action, by=person)
    assert world.approve(action, by=world.senior).state == "approved"


def test_whoever_issued_a_key_cannot_approve(world):
    from datetime import timedelta

    rotate_key("support-bot", overlap=timedelta(hours=1), by=world.analyst)

    with pytest.raises(Forbidden, match="issued its key"):
        world.approve(world.refund())


def test_two_approvals_come_from_two_people(world):
    world.configure(rule("approvals = 2"))
    action = world.approve(world.refund())
    with pytest.raises(Forbidden, match="approved this already"):
        world.approve(action)
    assert world.run_when_due(action).state == "pending"

    assert world.run(world.approve(action, by=world.analyst2)).state == "succeeded"


def test_a_rejection_needs_a_reason_or_a_preset(world):
    action = world.refund()
    with pytest.raises(Invalid):
        world.reject(action, reason=" \r\n")

    world.reject(action, reason="", code="wrong_amount")

    assert action.remarks.get().text == "The amount is wrong"


def test_the_event_keeps_what_was_on_the_screen(world):
    payment = world.payment()
    other = world.approve(world.refund(payment, 100))
    action = world.refund(payment)
    seen = screen.snapshot(action)
    world.run(other)
    assert refresh_facts(action.id).facts["refunds"]

    world.approve(action, seen=seen)

    given = next(e for e in world.events(action) if e.type == "action.approval_given")
    assert given.personal_detail["facts"]["refunds"] == []


def test_a_warning_that_came_after_the_page_was_opened_must_be_seen(world):
    action = world.refund()
    seen = screen.snapshot(action)
    world.office.refund_in_dashboard(action.target, 1)
    action = refresh_facts(action.id)

    with pytest.raises(Conflict, match="refunds made outside Secondkey"):
        world.approve(action, seen=seen, reason="Fine.")
    assert world.approve(action, seen=screen.snapshot(action), reason="Fine.").decided_by


def test_a_rule_can_ask_for_the_amount_and_a_second_factor(world):
    world.configure(rule('confirm = ["amount", "second_factor"]'))
    action = world.refund(amount=123450)

    with pytest.raises(Invalid, match=r"You typed \$123.45"):
        world.approve(action, typed_amount="123.45", second_factor=True)
    with pytest.raises(Forbidden, match="second factor"):
        world.approve(action, typed_amount="1234.5")
    assert world.approve(action, typed_amount=" $1,234.50", second_factor=True).state == "approved"


def test_bulk_approval_takes_a_rule_and_no_warning(world):
    with pytest.raises(Forbidden, match="No rule allows"):
        world.approve(world.refund(), bulk=True)
    world.configure(rule("bulk = true"))
    plain = world.refund()
    twin = world.refund(plain.target)

    assert world.approve(plain, bulk=True).state == "approved"
    with pytest.raises(Forbidden, match="has a warning"):
        world.approve(twin, bulk=True, reason="Anyway.")


def test_a_question_waits_for_the_agents_answer(world):
    action = world.refund()
    decisions.ask(action.id, by=world.analyst, digest=action.digest, question="Photos?")
    with pytest.raises(Conflict, match="not answered"):
        world.approve(action)

    for _ in range(2):
        assert requests.answer(world.caller, action.id, "On the ticket.").state == "pending"

    assert [remark.text for remark in action.remarks.all()] == ["Photos?", "On the ticket."]
    with pytest.raises(Conflict, match="No question"):
        requests.answer(world.caller, action.id, "And more.")


def test_a_cancel_window_holds_an_approved_action(world):
    world.configure(rule('hold = "2h"\nexpires_after = "1h"'))
    stopped, kept = world.approve(world.refund()), world.approve(world.refund())
    world.pass_time(minutes=119)
    assert world.run(kept).state == "approved"

    decisions.stop(stopped.id, by=world.analyst2, reason="Wrong customer.")
    world.pass_time(minutes=2)

    assert [world.run(a).state for a in (stopped, kept)] == ["cancelled", "succeeded"]


@pytest.mark.parametrize("approved", [False, True])
def test_everything_down_across_a_deadline_means_expired(world, approved):
    action = world.approve(world.refund()) if approved else world.refund()
    world.pass_time(days=7, seconds=1)

    sweep()

    assert world.run(action).state == "expired"
    assert world.story(action)[-1] == "expired"


def test_the_deadline_holds_even_before_the_sweeper_comes(world):
    waiting, approved = world.refund(), world.approve(world.refund())
    world.pass_time(days=8)

    with pytest.raises(Conflict, match="expired"):
        world.approve(waiting)
    assert [world.fresh(waiting).state, world.run(approved).state] == ["expired", "expired"]


def test_an_action_escalates_once_and_a_stalled_one_is_flagged(world):
    world.configure(rule('escalate_after = "1h"'))
    waiting, approved = world.refund(), world.approve(world.refund())
    world.pass_time(minutes=61)

    sweep()
    refresh_facts(waiting.id)
    sweep()

    assert world.story(waiting) == ["staged", "escalated"]
    assert [world.fresh(a).attention for a in (waiting, approved)] == ["escalated", "stalled"]


def test_an_approver_who_leaves_before_it_runs_no_longer_counts(world):
    action = world.approve(world.refund())
    update_person("analyst", roles=["compliance"], by=None)

    assert world.run(action).state == "pending"
    assert Approval.objects.get().voided_at
    assert world.run(world.approve(action, by=world.senior)).state == "succeeded"


def test_revoking_an_agent_cancels_what_it_has_waiting(world):
    world.office.fault("execute", "500")
    unknown = world.run(world.approve(world.refund()))
    waiting, approved = world.refund(), world.approve(world.refund())

    revoke_agent("support-bot", by=world.admin)

    states = [world.run_when_due(a).state for a in (waiting, approved, unknown)]
    assert states == ["cancelled", "cancelled", "unknown"]
    assert world.office.executions == 1
