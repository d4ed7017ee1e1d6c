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
