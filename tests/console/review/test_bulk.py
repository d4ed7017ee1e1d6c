import pytest

from approvals.models import Action
from console.views.review import bulk
from tests.console.oversight.past import backlog
from tests.console.review.reading import submit, text_of

SMALL = '[[rules]]\nname = "Small refunds"\nwhen = "total <= 3000"\nbulk = true'


def choose(client, decision, *actions):
    ids = [action.id for action in actions]
    return submit(client, client.get("/"), "queue", decision=decision, action=ids)


def states(world, *actions):
    return [world.fresh(action).state for action in actions]


def test_totals_come_first_and_only_what_a_rule_allows_is_approved(world, analyst):
    world.configure(SMALL)
    dollars, more, yen = world.refund(), world.refund(amount=450), world.refund(None, 500, "JPY")
    large, warned = world.refund(amount=9000), world.refund(claims={"disputed": True})
    everything = (dollars, more, yen, large, warned)
    preview = choose(analyst, "approve", *everything)
    assert "Approve 3 actions for ¥500 + $30.00" in text_of(preview)
    assert "No rule allows approving it in bulk." in text_of(preview)
    assert "It has a warning (claim contradicted)" in text_of(preview)
    assert states(world, *everything) == ["pending"] * 5

    world.reject(yen, by=world.analyst2)
    result = text_of(submit(analyst, preview, "bulk/", confirm="yes"))
    assert "Approved 2 actions" in result
    assert "analyst2 already rejected this" in result
    assert states(world, *everything) == ["approved", "approved", "rejected", "pending", "pending"]


def test_an_action_slipped_into_the_confirmation_is_still_refused(world, analyst):
    world.configure(SMALL)
    small, large = world.refund(), world.refund(amount=9000)
    slipped = {"action": [large.id], f"digest:{large.id}": large.digest}
    result = submit(analyst, choose(analyst, "approve", small), "bulk/", confirm="yes", **slipped)
    assert "No rule allows approving it in bulk." in text_of(result)
    assert states(world, large) == ["pending"]


def test_rejecting_many_takes_one_reason(world, analyst):
    actions = [world.refund(), world.refund(claims={"disputed": True})]
    again = submit(analyst, choose(analyst, "reject", *actions), "bulk/", confirm="yes")
    assert again.status_code == 422
    submit(analyst, again, "bulk/", confirm="yes", code="not_eligible")
    assert [world.fresh(action).reason_code for action in actions] == ["not_eligible"] * 2


@pytest.mark.parametrize(
    ("code", "reason", "problem"),
    [("other", "", "Write the reason"), ("duplicate", "long " * 1100, "The most is 5000")],
    ids=["missing", "too long"],
)
def test_a_refused_reason_comes_back_as_it_was_filled_in(world, analyst, code, reason, problem):
    preview = choose(analyst, "reject", world.refund())
    again = submit(analyst, preview, "bulk/", confirm="yes", code=code, reason=reason)
    assert again.status_code == 422
    assert problem in text_of(again)
    assert f'value="{code}" checked' in again.text
    assert f">{reason}</textarea>" in again.text


def test_the_whole_list_is_decided_a_batch_at_a_time(world, analyst, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_BATCH_ACTIONS", 2)
    world.configure(SMALL)
    backlog(60, amount=9000)
    small, filtered_out = [world.refund() for _ in range(3)], world.refund(amount=5)
    queue = analyst.get("/", {"amount": "> 1"})
    preview = submit(analyst, queue, "queue", decision="approve", whole_list="yes")
    assert "Approve 2 actions?" in text_of(preview)
    assert "61 more waiting. You can approve 1 of them together after these." in text_of(preview)

    late = world.refund()
    result = submit(analyst, preview, "confirm", confirm="yes")
    assert states(world, *small, late) == ["approved", "approved", "pending", "pending"]
    result = submit(analyst, submit(analyst, result, "go-on"), "confirm", confirm="yes")
    assert "60 more waiting. You cannot approve any of them in bulk." in text_of(result)
    assert states(world, *small, late, filtered_out) == ["approved"] * 4 + ["pending"]


def test_confirming_the_whole_list_without_a_preview_decides_nothing(world, analyst):
    world.refund()
    form = {"decision": "reject", "whole_list": "yes", "confirm": "yes", "code": "duplicate"}
    submit(analyst, analyst.get("/"), "queue", **form)
    assert Action.objects.get().state == "pending"


def test_a_rule_that_came_after_staging_is_given_as_the_reason(world, analyst):
    early = world.refund()
    world.configure(SMALL)
    assert "allowed only after this was staged" in text_of(choose(analyst, "approve", early))


def test_whoever_rejects_many_is_told_what_was_masked(world, analyst):
    preview = choose(analyst, "reject", world.refund())
    result = submit(analyst, preview, "bulk/", confirm="yes", reason="Card 4242 4242 4242 4242")
    assert "masked" in text_of(result)
