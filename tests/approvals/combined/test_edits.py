import pytest

from approvals.agents.transcripts import transcript_of
from approvals.compliance.erasure import request_erasure
from approvals.lifecycle.deciding import teamwork
from approvals.models import ActionPersonal, EventPersonal, Remark
from approvals.values.actors import SHELL
from tests.approvals.audit.integrity import integrity_problem
from tests.approvals.combined.transfers import make_editable
from tests.approvals.lifecycle.editing import TOOLS, credit, edited
from tests.approvals.teams.staffing import FRAUD_QUEUE, refusal
from tests.console.review.reading import signed_in, text_of, url
from tests.console.review.threads import say, write


def test_an_edit_is_approved_in_bulk_neither_by_its_editor_nor_by_anyone_else(world, shop):
    world.configure(shop.table() + TOOLS + '[[rules]]\nname = "Routine"\nbulk = true')
    plain, new = credit(world, 100, "ord_2"), edited(credit(world), world.analyst, amount=2600)
    chosen = {f"digest:{action.id}": action.digest for action in (plain, new)}
    form = {"decision": "approve", "confirm": "", "action": [plain.id, new.id], **chosen}

    signed_in(world.analyst).post("/bulk/", form)

    assert [world.fresh(action).state for action in (plain, new)] == ["approved", "pending"]
    assert refusal(world.approve, new, world.analyst, bulk=True).code == "own_edit"
    assert refusal(world.approve, new, world.analyst2, bulk=True).code == "not_in_bulk"


def test_notes_and_the_transcript_are_there_for_whoever_approves_an_edit(world, shop):
    original = write(world, "credit_order", {"order_id": "ord_1", "amount": 500})
    say(world, "user: Six of my jars arrived broken.")
    teamwork.add_note(original.id, by=world.analyst2, text="The carrier admits it.")

    new = edited(original, world.analyst, amount=700)

    page = text_of(signed_in(world.senior).get(url(new)))
    assert "Six of my jars arrived broken." in page
    assert "The carrier admits it." in page
    assert transcript_of(new) == transcript_of(original)


@pytest.mark.parametrize("order", ["ord_1", "ord_2"])
def test_an_erasure_follows_a_request_that_an_edit_moved_to_another_record(world, shop, order):
    world.configure(shop.table() + TOOLS.replace('owner = "facts.order.customer"', ""))
    original = credit(world, case={"summary": "Asked for by Sample Buyer."})
    new = edited(original, world.analyst, "Sample Buyer meant the other.", order_id="ord_2")
    assert not request_erasure(order, by=SHELL).done_at

    world.reject(new)
    assert request_erasure(order, by=SHELL).done_at

    assert not ActionPersonal.objects.exists()
    assert not Remark.objects.exists()
    assert not EventPersonal.objects.filter(canonical__contains="Sample Buyer").exists()
    assert not integrity_problem()


def test_insights_counts_an_edit_in_the_queue_that_it_has_moved_to(world, bank):
    make_editable(world, FRAUD_QUEUE)
    edited(bank.transfer(), world.analyst, amount=9876)

    assert "$98.76" in text_of(signed_in(world.compliance).get("/insights/"))
    assert "98.76" not in text_of(signed_in(world.senior).get("/insights/"))
