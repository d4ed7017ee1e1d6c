import pytest

from approvals.controls import pauses
from approvals.lifecycle import payload
from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding.amending import amend, read_back
from approvals.lifecycle.deciding.undoing import undo
from approvals.values.errors import Conflict, Invalid


def lower(world, action, amount):
    return amend(action.id, by=world.analyst, digest=action.digest, amount=amount)


def tag(world, payment, value):
    return world.run(world.stage("tag_transaction", transaction_id=payment, tag=value))


def test_an_amendment_is_a_new_action_that_needs_every_approval_again(world):
    world.configure('[[rules]]\nname = "Large"\nover = { USD = "50" }\napprovals = 2')
    original = world.approve(world.refund(world.payment(10000), 10000))

    amended = lower(world, original, 4000)

    assert (world.fresh(original).state, world.fresh(original).superseded_by) == (
        "superseded",
        amended,
    )
    assert (amended.approvals_needed, amended.warnings) == (2, [])
    assert world.approve(amended, by=world.analyst2).state == "pending"
    assert world.run(world.approve(amended)).state == "succeeded"
    assert [(r["action_id"], r["amount"]) for r in world.office.refunds] == [(amended.id, 4000)]


@pytest.mark.parametrize("amount", [0, 2550, 2551])
def test_an_amendment_only_lowers(world, amount):
    action = world.refund()
    with pytest.raises(Invalid, match=r"less than \$25.50"):
        lower(world, action, amount)
    assert world.fresh(action).state == "pending"


def test_an_amendment_that_no_longer_fits_leaves_the_original(world):
    action = world.refund(world.payment(10000), 9000)
    world.office.refund_in_dashboard(action.target, 9500)

    with pytest.raises(Invalid, match=r"\$5.00 is left"):
        lower(world, action, 1000)
    assert world.fresh(action).state == "pending"


def test_a_typed_amount_is_read_back_or_called_ambiguous(world):
    action = world.refund(amount=20000000, currency="IDR")

    assert str(read_back(action, "150.000,00")) == "IDR 150,000.00"
    with pytest.raises(Invalid, match=r"write 150000 or 150\.00"):
        read_back(action, "150.000")


def test_a_retry_after_a_restore_meets_its_amended_refund(world):
    payment = world.payment()
    first_id = payload.action_id(payload.key_digest("support-bot", "", "order-1"))
    world.office.refund_in_dashboard(payment, 1000, action_id=payload.amendment_id(first_id))

    with pytest.raises(Invalid, match="already paid this request"):
        world.refund(payment, key="order-1")


def test_an_undo_puts_the_earlier_value_back_once(world, provider):
    payment = world.payment(at=provider)
    tag(world, payment, "old")
    action = tag(world, payment, "new")

    reverse = undo(action.id, by=world.analyst)
    with pytest.raises(Conflict, match="undone already"):
        undo(action.id, by=world.analyst)

    assert (world.run(reverse).state, provider.tag_of(payment)) == ("succeeded", "old")


def test_an_undo_overwrites_nothing_that_changed_since(world, provider):
    payment = world.payment(at=provider)
    action = tag(world, payment, "new")
    provider.set_tag(payment, "theirs")
    with pytest.raises(Conflict, match="now “theirs”, not “new”"):
        undo(action.id, by=world.analyst)

    provider.set_tag(payment, "new")
    reverse = undo(action.id, by=world.analyst)
    provider.set_tag(payment, "theirs")

    assert world.run(reverse).error["code"] == "changed_since"
    assert provider.tag_of(payment) == "theirs"


def test_a_refund_cannot_be_undone(world):
    with pytest.raises(Conflict, match="irreversible"):
        undo(world.paid_refund().id, by=world.senior)


def test_pausing_an_agent_does_not_hold_a_persons_undo(world):
    action = tag(world, world.payment(), "wrong")
    pauses.pause("agent", "support-bot", by=world.senior.actor, reason="It tags everything.")

    assert world.run(undo(action.id, by=world.senior)).state == "succeeded"


def test_a_failed_undo_quotes_nothing_sensitive(world):
    world.configure(
        '[tools.move]\nconnector = "office"\neffect = "reversible"\nsensitive = ["street"]\n'
        'arguments = { type = "object", properties.street.type = "string" }'
    )
    world.grant("move")
    recipe = {"tool": "move", "arguments": {"street": "Old"}, "expect": {"street": "New"}}
    world.office.always_reply("check", {"target": "acc_1", "facts": {"street": "New"}})
    world.office.always_reply("execute", {"status": "succeeded", "undo": recipe})
    reverse = undo(world.run(world.stage("move", street="New")).id, by=world.analyst)
    world.office.always_reply("check", {"target": "acc_1", "facts": {"street": "Private"}})

    assert world.run(reverse).error["message"] == (
        "Nothing was sent. The street has changed since. Nothing was overwritten."
    )


def test_cancelling_what_was_amended_names_the_amendment(world):
    original = world.refund()
    lowered = lower(world, original, 100)

    with pytest.raises(Conflict, match=lowered.id):
        requests.cancel(world.caller, original.id)
