from dataclasses import replace

import pytest

from approvals.batches import applying, deciding, sending
from approvals.controls import pauses
from approvals.lifecycle.deciding import amending, refreshing
from approvals.lifecycle.sending import sweeper
from approvals.lifecycle.sending.execution import due_actions
from approvals.models import Action, Approval
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from tests.approvals.audit.integrity import integrity_problem
from tests.approvals.batches.sending import (
    actions_of,
    approved,
    checked,
    form_of,
    paid_out,
    refund_item,
    sent,
    states_of,
    tended,
)

LARGE = '[[rules]]\nname = "Large"\nover = { USD = "60" }\n'


def three(world, **options):
    """$25.50 each, and $76.50 in all."""
    return checked(world, [refund_item(world) for _ in range(3)], **options)


def refusal_of(decide, *arguments, **options):
    with pytest.raises(Refusal) as refused:
        decide(*arguments, **options)
    return refused.value.code


def test_one_decision_pays_the_clean_rows_and_leaves_the_others_to_the_queue(world):
    payment = world.payment()
    items = [refund_item(world, payment), refund_item(world, payment), refund_item(world)]
    batch = paid_out(approved(checked(world, items), world.analyst))
    assert states_of(batch) == ["succeeded", "pending", "succeeded"]
    first, twin, _ = actions_of(batch)
    assert world.story(first)[:3] == ["staged", "approval_given", "approved"]
    assert (twin.with_batch, batch.finished_at) == (False, None)

    assert world.run(world.approve(twin, reason="Two parcels.")).state == "succeeded"
    assert paid_out(batch).finished_at
    assert not integrity_problem()


def test_a_row_that_gained_a_warning_since_it_was_shown_is_not_covered(world):
    batch = three(world)
    form, second = form_of(batch), actions_of(batch)[1]
    world.office.refund_in_dashboard(second.target, 2550)
    refreshing.refresh_facts(second.id)
    approved(batch, world.analyst, form, reason="A reason does not answer for it.")
    assert states_of(batch) == ["approved", "pending", "approved"]
    assert batch.decisions.get().skipped == 1


def test_a_row_that_came_back_since_the_page_was_shown_is_not_covered(world):
    batch = three(world)
    first = world.approve(actions_of(batch)[0], by=world.analyst2)
    form = form_of(batch)
    world.configure(LARGE + 'role = "senior"')
    assert world.fresh(first).state == "pending"
    assert states_of(approved(batch, world.senior, form)) == ["pending", "approved", "approved"]


def test_a_form_for_other_rows_decides_nothing(world):
    batch, other = three(world), three(world)
    for form in (form_of(other), form_of(batch) | {"rows": "?"}, {"rows": "", "digest": ""}):
        assert refusal_of(approved, batch, world.analyst, form) == "stale_page"
    unchecked = sent(world, [refund_item(world)])
    assert refusal_of(approved, unchecked, world.analyst) == "not_checked"


def test_thresholds_see_the_total(world):
    world.configure(LARGE + 'approvals = 2\nrole = "senior"\nconfirm = ["amount"]')
    batch, second = three(world), world.person("senior2", "senior")
    total = {"typed_totals": {"USD": "76.50"}}
    assert refusal_of(approved, batch, world.analyst, **total) == "role_required"
    assert refusal_of(approved, batch, world.senior) == "amount_required"
    one_row = {"typed_totals": {"USD": "25.50"}}
    assert refusal_of(approved, batch, world.senior, **one_row) == "amount_mismatch"
    form = form_of(batch)
    assert states_of(paid_out(approved(batch, world.senior, **total))) == ["pending"] * 3
    assert refusal_of(approved, batch, world.senior, **total) == "already_approved"
    assert states_of(paid_out(approved(batch, second, form, **total))) == ["succeeded"] * 3
    assert not integrity_problem()


def test_a_total_that_a_rule_denies_cancels_the_rows(world):
    world.configure(LARGE + 'deny = "Ask finance."')
    assert {action.error["code"] for action in actions_of(three(world))} == {"denied_by_policy"}


def test_a_check_is_about_the_row_and_not_the_total(world):
    world.configure(LARGE + 'warn = "That is a lot."')
    batch = checked(world, [refund_item(world, amount=amount) for amount in (4000, 7000)])
    assert [action.with_batch for action in actions_of(batch)] == [True, False]


@pytest.mark.parametrize("term", ['confirm = ["amount"]', "bulk = false"])
def test_a_row_that_a_rule_wants_looked_at_alone_goes_to_the_queue(world, term):
    world.configure(LARGE + term)
    batch = checked(world, [refund_item(world, amount=amount) for amount in (4000, 7000)])
    assert [action.with_batch for action in actions_of(batch)] == [True, False]


def test_no_way_around_the_total_one_row_at_a_time(world):
    world.configure(
        '[[rules]]\nname = "Small"\nbulk = true\n[approver_limits.analyst]\n'
        'per_action = { USD = "50" }'
    )
    batch = three(world)
    first = actions_of(batch)[0]
    assert refusal_of(approved, batch, world.analyst) == "over_limit"
    assert refusal_of(world.approve, first) == "over_limit"
    assert refusal_of(world.approve, first, by=world.senior, bulk=True) == "not_in_bulk"
    lowered = amending.amend(first.id, by=world.analyst, digest=first.digest, amount=2000)
    assert refusal_of(world.approve, lowered) == "over_limit"
    assert states_of(approved(batch, world.senior)) == ["superseded", "approved", "approved"]


def test_a_daily_limit_refuses_the_decision_whole(world):
    world.configure('[approver_limits.analyst]\nper_day = { USD = "60" }')
    assert refusal_of(approved, three(world), world.analyst) == "over_daily_limit"
    assert not Approval.objects.exists()


def test_whoever_asked_cannot_approve(world):
    batch = three(world, caller=replace(world.caller, key=None, person=world.analyst))
    assert refusal_of(approved, batch, world.analyst) == "own_request"
    assert refusal_of(approved, batch, world.compliance) == "cannot_decide"


def test_a_rejection_ends_the_rows_shown_even_those_on_one_payment(world):
    payment = world.payment()
    batch = checked(world, [refund_item(world, payment, amount) for amount in (100, 200, 200)])
    form = form_of(batch)
    assert refusal_of(deciding.reject, batch.id, by=world.analyst, **form) == "reason_required"
    deciding.reject(batch.id, by=world.analyst, reason="Wrong month.", **form)
    assert refusal_of(approved, batch, world.senior, form) == "already_decided"
    assert states_of(tended(batch)) == ["rejected", "rejected", "pending"]
    assert actions_of(batch)[1].remarks.get().text == "Wrong month."


def test_a_decision_that_is_cut_short_is_taken_up_where_it_was(world, monkeypatch):
    batch, apply = three(world), applying._apply

    def apply_and_die(*arguments):
        apply(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(applying, "_apply", apply_and_die)
        with pytest.raises(KeyboardInterrupt):
            approved(batch, world.analyst)
    assert refusal_of(approved, batch, world.analyst2) == "already_decided"
    assert states_of(tended(batch)) == ["approved"] * 3
    assert (Approval.objects.count(), batch.decisions.get().skipped) == (3, 0)


def test_nothing_is_sent_once_a_stop_has_committed(world):
    batch = approved(three(world), world.analyst)
    world.office.before("execute", lambda: world.in_thread(deciding.stop, batch.id, by=SHELL))
    assert states_of(paid_out(batch)) == ["succeeded", "cancelled", "cancelled"]
    assert world.office.executions == 1


def test_rows_in_line_are_neither_due_nor_stalled_even_after_a_pause(world):
    batch = approved(three(world), world.analyst)
    pause = pauses.pause("all", by=SHELL, reason="A drill.")
    assert states_of(paid_out(batch)) == ["approved"] * 3
    pauses.resume(pause.id, by=SHELL)
    world.pass_time(minutes=10)
    sweeper.sweep()
    everyday = world.approve(world.refund())
    assert [action.id for action in due_actions()] == [everyday.id]
    assert not Action.objects.exclude(attention="").exists()
    assert states_of(paid_out(batch)) == ["succeeded"] * 3


def test_a_provider_in_trouble_holds_the_rest_back(world, monkeypatch):
    monkeypatch.setattr(sending, "MAX_ROWS_IN_TROUBLE", 2)
    batch = approved(three(world), world.analyst)
    world.office.fault("lookup", "500", times=2)
    actions = actions_of(paid_out(batch))
    assert [action.attempt_count for action in actions] == [1, 1, 0]
    for action in actions[:2]:
        world.run_when_due(action)
    assert states_of(paid_out(batch)) == ["succeeded"] * 3
