from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from approvals.agents.agent_view import view_of
from approvals.audit.findings import Broken
from approvals.audit.wording import describe
from approvals.audit.working_rows import compare_actions
from approvals.compliance.erasure import request_erasure
from approvals.config.loading import ConfigError
from approvals.controls import pauses
from approvals.lifecycle.sending import recovery
from approvals.lifecycle.sending.handwork import hand_back, record_done, record_failed, take
from approvals.lifecycle.sending.sweeper import sweep
from approvals.models import Attempt
from approvals.models.outbox import Delivery
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from tests.approvals.manual.bank import SEPARATE_TAKER


def refused(function, action, **options):
    with pytest.raises(Refusal) as refusal:
        function(action.id, **options)
    return refusal.value.code


def test_a_worker_only_offers_it_and_a_person_carries_it_out(world, bank):
    bank.configure('[notifications.ops]\nurl_env = "OPS_URL"')
    action = world.run_when_due(world.run(bank.approved()))
    assert (action.state, action.attempt_count) == ("approved", 0)
    assert [each.event for each in Delivery.objects.order_by("id")] == ["new", "to_do"]
    assert "waits for a person" in view_of(action).next

    assert take(action.id, by=world.analyst2).state == "executing"
    action = record_done(action.id, by=world.analyst2, reference="  FT 2612\t0042 ")
    assert (action.state, action.reference) == ("succeeded", "FT 2612 0042")
    assert [describe(event) for event in world.events(action)][-4:] == [
        "It is ready for a person to carry out in bank.",
        "analyst2 began attempt 1.",
        "analyst2 took it, to carry it out by hand in bank.",
        "analyst2 recorded that they carried it out (reference FT 2612 0042).",
    ]
    assert compare_actions() == 1


def test_only_what_is_approved_and_meant_for_people_can_be_taken(world, bank):
    assert refused(take, bank.transfer(), by=world.senior) == "not_takeable"
    assert refused(take, world.approve(world.refund()), by=world.senior) == "not_by_hand"
    action = bank.approved()
    assert refused(take, action, by=world.compliance) == "cannot_decide"
    assert refused(record_done, action, by=world.senior, reference="1") == "not_taken"
    assert not Attempt.objects.exists()


def test_of_people_who_take_it_at_once_only_one_gets_it(world, bank):
    action, people = bank.approved(), [world.analyst, world.analyst2, world.senior]
    start = Barrier(len(people))

    def try_to_take(person):
        start.wait()
        try:
            return world.in_thread(take, action.id, by=person).state
        except Refusal as refusal:
            return refusal.code

    with ThreadPoolExecutor(len(people)) as pool:
        answers = list(pool.map(try_to_take, people))
    assert sorted(answers) == ["already_taken", "already_taken", "executing"]
    assert world.story(action).count("sent") == 1


def test_only_its_taker_records_how_it_ended_and_must_say_how(world, bank):
    action = take(bank.approved().id, by=world.analyst)
    assert refused(record_done, action, by=world.senior, reference="FT1") == "not_yours"
    assert refused(record_done, action, by=world.analyst, reference=" ") == "reference_required"
    assert refused(record_done, action, by=world.analyst, reference="x" * 256) == "invalid_text"
    assert refused(record_failed, action, by=world.analyst, reason="") == "reason_required"
    action = record_failed(action.id, by=world.analyst, reason="The account is closed.")
    assert (action.state, action.error["message"]) == ("failed", "The account is closed.")
    assert refused(record_done, action, by=world.analyst, reference="FT1") == "already_recorded"
    assert compare_actions() == 1


def test_one_that_is_taken_and_left_is_unknown_and_goes_to_nobody_else(world, bank):
    action = take(bank.approved().id, by=world.analyst)
    world.pass_time(minutes=59)
    assert world.run(action).state == "executing"
    world.pass_time(minutes=2)
    action = world.run_when_due(world.run(action))
    assert (action.state, action.error["code"]) == ("unknown", "left_unfinished")
    assert "nothing shows whether it happened" in describe(world.events(action)[-1])
    assert refused(take, action, by=world.senior) == "already_taken"
    assert refused(hand_back, action, by=world.analyst) == "too_late"
    assert record_done(action.id, by=world.analyst, reference="FT1").state == "succeeded"
    assert compare_actions() == 1


def test_its_taker_can_correct_a_senior_who_settled_it_as_not_done(world, bank):
    action = world.run_when_due(take(bank.approved().id, by=world.analyst))
    recovery.settle(action.id, by=world.senior, happened=False, note="Not on the statement.")
    action = record_done(action.id, by=world.analyst, reference="FT1")
    assert (action.state, action.attention) == ("succeeded", "reversed")
    assert compare_actions() == 1


def test_one_that_is_handed_back_waits_for_the_next_person(world, bank):
    action = hand_back(take(bank.approved().id, by=world.analyst).id, by=world.analyst)
    assert refused(record_done, action, by=world.analyst, reference="FT1") == "not_taken"
    assert world.run(action).error is None
    take(action.id, by=world.senior)
    assert record_done(action.id, by=world.senior, reference="FT1").state == "succeeded"
    assert compare_actions() == 1


def test_a_rule_keeps_an_approver_from_taking_it_even_once_it_is_dropped(world, bank):
    bank.configure(SEPARATE_TAKER)
    action = bank.approved()
    bank.configure()
    assert refused(take, action, by=world.analyst) == "own_approval"
    assert world.story(action)[-1] == "decision.refused"
    assert take(action.id, by=world.analyst2).state == "executing"


def test_a_rule_that_only_the_fresh_facts_match_keeps_an_approver_from_taking_it(world, bank):
    bank.configure(SEPARATE_TAKER + 'when = "facts.payment.amount < 5000"')
    action = bank.approved(payment := world.payment(9000))
    bank.correct(payment, 4000)
    assert refused(take, action, by=world.analyst) == "own_approval"
    assert "sent" not in world.story(action)


def test_a_pause_and_a_cancel_window_hold_a_person_as_they_do_a_worker(world, bank):
    bank.configure('[[rules]]\nname = "Cooling off"\nhold = "10m"')
    action = bank.approved()
    assert refused(take, action, by=world.senior) == "cancel_window"
    world.pass_time(minutes=11)
    pauses.pause("all", "", by=SHELL, reason="A drill.")
    assert refused(take, action, by=world.senior) == "paused"


def test_taking_reads_the_facts_again_and_gives_nothing_that_no_longer_fits(world, bank):
    action = bank.approved(payment := world.payment(9000))
    world.office.fault("read", "500")
    assert refused(take, action, by=world.senior) == "provider_unavailable"
    assert world.fresh(action).state == "approved"
    bank.correct(payment, 1000)
    assert refused(take, action, by=world.senior) == "exceeds_available"
    assert (world.fresh(action).state, world.fresh(action).first_sent_at) == ("failed", None)


def test_it_stalls_only_after_the_time_that_people_have_to_take_it(world, bank):
    action = bank.approved()
    for hours, attention in ((7, ""), (2, "stalled")):
        world.pass_time(hours=hours)
        sweep()
        assert world.fresh(action).attention == attention


def test_the_integrity_check_finds_a_changed_taker(world, bank):
    take(bank.approved().id, by=world.analyst)
    Attempt.objects.update(person=world.senior)
    with pytest.raises(Broken, match=r"taker \(the log has analyst\)"):
        compare_actions()


def test_an_erasure_removes_the_payee_the_facts_and_the_takers_reason(world, bank):
    action = take(bank.approved().id, by=world.analyst)
    record_failed(action.id, by=world.analyst, reason="Sample Payee has closed the account.")
    assert request_erasure(action.customer_id, by=world.compliance.actor).done_at
    action = world.fresh(action)
    rows = [action, *action.attempts.all()]
    kept = str([*map(vars, rows), *((e.detail, e.personal_detail) for e in world.events(action))])
    assert "Sample Payee" not in kept
    assert action.facts == {}


@pytest.mark.parametrize(
    ("extra", "told"),
    [
        ('[tools.balance]\nconnector = "bank"\neffect = "read"\narguments = {}', "serves no read"),
        (SEPARATE_TAKER.replace("send_transfer", "refund_payment"), "no person carries out"),
    ],
)
def test_a_configuration_that_asks_the_impossible_of_people_is_refused(bank, extra, told):
    with pytest.raises(ConfigError, match=told):
        bank.configure(extra)
