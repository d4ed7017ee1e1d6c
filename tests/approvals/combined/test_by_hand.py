from dataclasses import replace

import pytest

from approvals.batches import deciding
from approvals.compliance.report import controls_report
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.sending import dispatch, leases
from approvals.lifecycle.sending.handwork import hand_back, record_done, take
from approvals.lifecycle.sending.sweeper import sweep
from tests.approvals.batches.sending import actions_of, approved, paid_out, states_of, tended
from tests.approvals.combined.transfers import OTHER_PAYEE, make_editable, transfers
from tests.approvals.compliance.test_controls import ALL_TIME
from tests.approvals.lifecycle.editing import edited
from tests.approvals.manual.bank import PAYEE, SEPARATE_TAKER
from tests.approvals.teams.staffing import FRAUD_QUEUE, away, member, refusal
from tests.console.review.reading import signed_in, text_of
from tests.console.review.threads import refund_in, write


def transfer_of(world, amount=2550, **options):
    arguments = {"transaction_id": world.payment(), "amount": amount, "currency": "USD"}
    return write(world, "send_transfer", {**arguments, "payee": PAYEE}, **options)


def test_an_editor_carries_out_neither_the_edit_nor_what_replaces_it(world, bank):
    make_editable(world)
    new = edited(bank.transfer(), world.analyst, payee=OTHER_PAYEE)
    lowered = world.approve(
        amend(new.id, by=world.senior, digest=new.digest, amount=9), world.senior
    )

    assert refusal(take, lowered.id, by=world.analyst).code == "own_edit"
    assert take(lowered.id, by=world.analyst2).state == "executing"


def test_lowering_an_amount_is_no_way_around_a_separate_taker(world, bank):
    bank.configure(SEPARATE_TAKER + 'over = { USD = "20" }')
    original = bank.transfer()
    lowered = amend(original.id, by=world.analyst, digest=original.digest, amount=2000)
    world.approve(lowered, world.analyst)

    assert refusal(take, lowered.id, by=world.analyst).code == "own_approval"


@pytest.mark.parametrize("code", ["own_request", "own_edit", "own_approval"])
def test_cover_opens_no_work_that_the_absent_person_could_not_take(world, bank, code):
    make_editable(world, FRAUD_QUEUE + SEPARATE_TAKER)
    ray, rita = member(world, "ray", "risk"), member(world, "rita", "risk")
    asker = ray if code == "own_request" else None
    action = transfer_of(world, 9000, caller=replace(world.caller, person=asker))
    if code == "own_edit":
        action = edited(action, ray, payee=OTHER_PAYEE)
    world.approve(action, ray if code == "own_approval" else rita)
    away(ray, world.analyst)

    assert refusal(take, action.id, by=world.analyst).code == code
    away(member(world, "rob", "risk"), world.analyst)
    assert take(action.id, by=world.analyst).state == "executing"


def test_the_controls_report_finds_a_taker_who_asked_or_edited(world, bank, monkeypatch):
    make_editable(world)
    asked = transfer_of(world, caller=replace(world.caller, person=world.analyst), thread="")
    changed = edited(bank.transfer(), world.analyst, payee=OTHER_PAYEE)
    for module in (leases, dispatch):
        monkeypatch.setattr(module, "why_not_take", lambda *_: None)
    for action in (asked, changed):
        take(world.approve(action, world.senior).id, by=world.analyst)

    assert [each.message for each in controls_report(*ALL_TIME).exceptions] == [
        "analyst carried out an action that they had asked for.",
        "analyst carried out an action that they had edited.",
    ]


def test_a_batch_says_that_it_waits_for_people_and_a_stop_leaves_only_what_was_taken(world, bank):
    batch = paid_out(approved(transfers(world, 3), world.senior))
    kept, returned, untaken = actions_of(batch)
    page = text_of(signed_in(world.analyst).get(f"/batches/{batch.id}/"))
    assert "People carry these rows out" in page
    for action in (kept, returned):
        take(action.id, by=world.analyst)
    follower = world.approve(refund_in(world, after=untaken.id))

    deciding.stop(batch.id, by=world.senior)
    hand_back(returned.id, by=world.analyst)
    assert refusal(take, untaken.id, by=world.analyst).code == "batch_stopped"
    record_done(kept.id, by=world.analyst, reference="FT1")

    assert states_of(tended(batch)) == ["succeeded", "cancelled", "cancelled"]
    assert paid_out(batch).finished_at
    sweep()
    assert world.fresh(follower).error["code"] == "predecessor_did_not_succeed"


def test_it_cannot_be_taken_before_the_edit_of_what_it_follows_is_done(world, bank):
    make_editable(world)
    first = transfer_of(world)
    second = world.approve(transfer_of(world, after=first.id))
    new = world.approve(edited(first, world.analyst2, payee=OTHER_PAYEE))

    assert refusal(take, second.id, by=world.senior).code == "not_its_turn"
    record_done(take(new.id, by=world.senior).id, by=world.senior, reference="FT1")
    sweep()
    assert take(second.id, by=world.senior).state == "executing"
