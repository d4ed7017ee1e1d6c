from datetime import UTC, timedelta

import pgtrigger
import pytest
from django.db import transaction
from django.utils import timezone

from approvals.audit.exports.tables import REGISTER_COLUMNS, register_rows
from approvals.audit.filters import Filters
from approvals.audit.wording import describe
from approvals.compliance.report import controls_report
from approvals.config.active import active
from approvals.controls import configuration
from approvals.lifecycle.asking.requests import answer
from approvals.lifecycle.deciding import teamwork
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.decisions import ask
from approvals.lifecycle.enforcement import recheck
from approvals.models import Action
from approvals.policy.approvable import approvable_by
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from tests.approvals.audit.integrity import integrity_problem
from tests.approvals.batches.sending import actions_of, approved, checked, form_of, refund_item
from tests.approvals.lifecycle.editing import TOOLS, credit, edited, parcel, shop  # noqa: F401
from tests.console.review import threads

pytestmark = pytest.mark.usefixtures("shop")


def refusal_of(decide, *arguments, **options):
    with pytest.raises(Refusal) as refused:
        decide(*arguments, **options)
    return refused.value.code


def codes(action):
    return [warning["code"] for warning in action.warnings]


def exceptions():
    now = timezone.now()
    return [each.message for each in controls_report(now - timedelta(days=1), now).exceptions]


def test_an_edit_is_checked_again_and_only_the_edited_arguments_are_sent(world, shop):  # noqa: F811
    original = parcel(world)
    teamwork.claim(original.id, by=world.analyst)
    new = edited(original, world.analyst, speed="express")

    assert (world.fresh(original).state, new.state) == ("superseded", "pending")
    assert (codes(original), codes(new), new.assignee) == ([], ["check_failed"], None)
    assert world.run(world.approve(new, world.analyst2, reason="We lost it.")).state == "succeeded"
    assert shop.parcels == [original.arguments | {"speed": "express"}]

    assert describe(world.events(original)[-1]) == (
        f"analyst edited speed, and so replaced it with {new.id}."
    )
    rows = [dict(zip(REGISTER_COLUMNS, r, strict=True)) for r in register_rows(Filters(), UTC)]
    assert [(row["edited"], row["edited_by"]) for row in rows] == [("", ""), ("speed", "analyst")]
    assert not integrity_problem()
    assert not exceptions()


def test_no_editor_approves_it_or_anything_that_later_takes_its_place(world):
    first = edited(credit(world), world.analyst, amount=4000)
    second = edited(first, world.analyst2, order_id="ord_2", amount=3000)
    last = amend(second.id, by=world.analyst, digest=second.digest, amount=2500)

    for editor in (world.analyst, world.analyst2):
        assert refusal_of(world.approve, last, editor) == "own_edit"
        assert not Action.objects.filter(approvable_by(editor, active()))
    assert world.approve(last, world.senior).state == "approved"


def test_whoever_only_lowers_the_amount_may_still_approve(world):
    lower = edited(credit(world), world.analyst, amount=2499)
    assert world.approve(lower).state == "approved"
    both = edited(credit(world, 900), world.analyst, amount=800, order_id="ord_2")
    assert refusal_of(world.approve, both) == "own_edit"


def test_the_log_tells_on_an_editor_who_approved_by_changing_the_table(world):
    new = edited(credit(world), world.analyst, amount=4000)
    with transaction.atomic(), pgtrigger.ignore("approvals.Action:payload_is_fixed"):
        Action.objects.filter(id=new.id).update(editors=[])
    world.run(world.approve(new))

    assert exceptions() == ["analyst approved an action that they had edited."]
    assert "editors (the log has analyst)" in integrity_problem()


def test_a_refused_edit_leaves_the_action_and_its_approval_as_they_were(world, shop):  # noqa: F811
    limits = """
        [[rules]]
        name = "Two people"
        approvals = 2
        [[rules]]
        name = "No odd credits"
        tools = ["credit_order"]
        when = "arguments.amount == 1313"
        deny = "Not that."
        [[budgets]]
        name = "Credits"
        per = "all"
        window = "24h"
        max = { USD = "60" }
    """
    world.configure(shop.table() + TOOLS + limits)
    box, money, refund = parcel(world), world.approve(credit(world)), world.refund(amount=100)
    refused = [
        (box, {"carrier": "courier"}, "not_editable"),
        (box, {"order_id": "ord_2"}, "not_editable"),
        (box, {"address": {"street": "Quay 7", "country": "BE"}}, "invalid_arguments"),
        (box, {"speed": "overnight"}, "invalid_arguments"),
        (box, {}, "nothing_changed"),
        (box, {"speed": "express", "reason": " "}, "reason_required"),
        (money, {"amount": 10001}, "exceeds_available"),
        (money, {"amount": 6000}, "over_budget"),
        (money, {"amount": 1313}, "denied_by_policy"),
        (money, {"order_id": "ord_3"}, "other_owner"),
        (money, {"order_id": "ord_9"}, "unknown_target"),
        (refund, {"amount": 50}, "not_editable"),
    ]
    for action, changes, code in refused:
        assert refusal_of(edited, action, world.analyst2, **changes) == code, changes
    assert refusal_of(edited, box, world.compliance, speed="express") == "cannot_decide"
    assert [action.state for action in Action.objects.all()] == ["pending"] * 3
    assert money.approvals.get().voided_at is None

    new = edited(money, world.analyst2, amount=5900)
    assert (new.approvals_needed, new.approvals.count()) == (2, 0)
    assert refusal_of(edited, money, world.senior, amount=100) == "already_decided"


def test_another_target_has_its_own_facts_and_balance_and_frees_the_first(world):
    new = edited(credit(world, 3000), world.analyst, order_id="ord_2")

    assert (new.target, new.customer_id, new.facts["order"]["total"]) == ("ord_2", "cus_1", 3000)
    assert refusal_of(credit, world, 1, "ord_2") == "exceeds_available"
    assert credit(world, 10000).state == "pending"


@pytest.mark.parametrize(
    ("ask_for", "changes"), [(credit, {"order_id": "ord_2"}), (parcel, {"note": "Enjoy."})]
)
def test_an_edit_sheds_no_duplicate_warning_on_either_side(world, ask_for, changes):
    first = edited(ask_for(world), world.analyst, **changes)
    again = ask_for(world)
    assert [(each["code"], each["action_id"]) for each in again.warnings] == [
        ("possible_duplicate", first.id)
    ]
    other = {"amount": 400, "order_id": "ord_2"} if ask_for is credit else {"note": "Thanks."}
    again = edited(again, world.analyst, **other)
    assert codes(again) == ["possible_duplicate"]
    world.reject(first)
    assert "possible_duplicate" not in codes(recheck(again.id))


def test_it_keeps_its_ties_and_its_open_question(world):
    before = credit(world, 100, "ord_2")
    arguments = {"order_id": "ord_1", "amount": 500}
    ties = {"thread": "t-1", "metadata": {"run": "7"}, "after": before.id}
    case = {"summary": "It came late."}
    original = threads.write(world, "credit_order", arguments, case=case, **ties)
    ask(original.id, by=world.analyst2, digest=original.digest, question="How late?")
    new = world.fresh(edited(original, world.analyst, amount=700))

    assert (new.thread, new.metadata, new.after_id) == ("t-1", {"run": "7"}, before.id)
    assert (new.state, new.case["summary"]) == ("needs_info", "It came late.")
    assert answer(world.caller, original.id, "A week.").id == new.id


def test_an_edited_row_leaves_its_batchs_decision(world):
    table = "[tools.refund_payment]"
    text = world.config_text().replace(table, f'{table}\neditable = ["amount"]')
    configuration.apply(text, by=SHELL)
    batch = checked(world, [refund_item(world) for _ in range(3)])
    form = form_of(batch)
    new = edited(actions_of(batch)[1], world.analyst2, amount=9000)

    approved(batch, world.analyst, form)

    assert (world.fresh(new).state, new.batch_id, new.with_batch) == ("pending", batch.id, False)
    assert Action.objects.filter(state="approved").count() == 2
