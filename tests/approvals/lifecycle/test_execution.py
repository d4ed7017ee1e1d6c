from datetime import timedelta

import pytest

from approvals.lifecycle.asking import requests
from approvals.models import Attempt
from approvals.values.errors import Conflict


def approved(world, provider, amount=2550, paid=10000):
    return world.approve(world.refund(world.payment(paid, at=provider), amount))


def test_an_approved_refund_is_paid_once_and_its_story_is_recorded(world, provider):
    action = world.run(approved(world, provider))
    world.run(action)

    assert action.state == "succeeded"
    assert [(r["action_id"], r["amount"], r["reference"]) for r in provider.refunds] == [
        (action.id, 2550, action.reference)
    ]
    assert world.story(action) == [
        *("staged", "approval_given", "approved", "executing", "sent", "succeeded")
    ]


def test_a_refund_nobody_approved_does_not_run(world):
    action = world.run_when_due(world.refund())

    assert action.state == "pending"
    assert world.office.executions == 0


def test_a_tag_is_applied_with_no_review(world, provider):
    payment = world.payment(at=provider)

    action = world.run(world.stage("tag_transaction", transaction_id=payment, tag="vip"))

    assert action.state == "succeeded"
    assert provider.tag_of(payment) == "vip"


def test_tags_on_one_payment_land_in_the_order_they_were_staged(world):
    payment = world.payment()
    first = world.stage("tag_transaction", transaction_id=payment, tag="first")
    second = world.stage("tag_transaction", transaction_id=payment, tag="second")

    assert world.run(second).error["code"] == "behind_another"
    world.run(first)
    world.run_when_due(second)

    assert world.office.tag_of(payment) == "second"


@pytest.mark.parametrize(
    ("amount", "currency", "words"), [(500, "JPY", "¥500"), (15000000, "IDR", "IDR 150,000.00")]
)
def test_amounts_reach_the_provider_unchanged(world, provider, amount, currency, words):
    action = world.paid_refund(world.payment(amount, currency, at=provider), amount, currency)

    assert provider.refunds[0]["amount"] == amount
    assert words in action.title


def test_a_dashboard_refund_that_leaves_too_little_stops_ours(world, provider):
    action = approved(world, provider, 8000)
    provider.refund_in_dashboard(action.target, 5000)

    action = world.run(action)

    assert (action.state, action.error["code"]) == ("failed", "exceeds_refundable")
    assert "$50.00 is left" in action.error["message"]
    assert provider.executions == 0


def test_of_two_refunds_that_no_longer_both_fit_one_is_paid(world):
    payment = world.payment(10000)
    first, second = (world.approve(world.refund(payment, amount)) for amount in (4000, 4100))
    world.office.refund_in_dashboard(payment, 5000)
    world.office.before("execute", lambda: world.in_thread(world.run, second))

    world.run(first)

    assert [world.fresh(a).state for a in (first, second)] == ["succeeded", "failed"]
    assert world.office.executions == 1


def test_the_same_amount_refunded_by_hand_meanwhile_sends_it_back_to_people(world, provider):
    action = approved(world, provider)
    provider.refund_in_dashboard(action.target, 2550)

    action = world.run(world.run(action))

    assert action.state == "pending"
    assert "possible_duplicate" in [warning["code"] for warning in action.warnings]
    assert provider.executions == 0
    assert world.run(world.approve(action, reason="Two parcels broke.")).state == "succeeded"


def test_a_dispute_opened_after_approval_stops_the_refund(world, provider):
    action = approved(world, provider)
    provider.open_dispute(action.target)

    assert world.run(action).state == "failed"
    assert provider.executions == 0


@pytest.mark.parametrize("fault", ["pay_then_drop", "pay_then_500"])
def test_a_provider_that_pays_and_gives_no_answer_pays_once(world, provider, fault):
    provider.fault("execute", fault)

    action = world.run(approved(world, provider))
    assert (action.state, action.attention) == ("unknown", "unknown")
    action = world.run_when_due(action)

    assert (action.state, action.attention) == ("succeeded", "")
    assert (len(provider.refunds), provider.executions) == (1, 1)


def test_a_pending_refund_that_fails_is_never_called_a_success(world, provider):
    provider.fault("execute", "pending")

    action = world.run(approved(world, provider))
    assert (action.state, action.done) == ("submitted", False)
    assert world.run_when_due(action).state == "submitted"
    provider.set_refund_status(action.reference, "failed")

    assert world.run_when_due(action).state == "failed"
    assert "succeeded" not in world.story(action)


def test_a_429_is_tried_again_and_can_still_be_cancelled(world, provider):
    provider.fault("execute", "429", times=2)
    kept, withdrawn = (world.run(approved(world, provider)) for _ in range(2))

    assert (kept.state, kept.first_sent_at) == ("approved", None)
    assert requests.cancel(world.caller, withdrawn.id).state == "cancelled"
    assert world.run_when_due(kept).state == "succeeded"
    assert len(provider.refunds) == 1


def test_a_throttled_resend_stays_unknown_and_cannot_be_cancelled(world, provider):
    provider.fault("execute", "500")
    provider.fault("execute", "429")

    action = world.run_when_due(world.run(approved(world, provider)))

    assert action.state == "unknown"
    assert [a.outcome for a in Attempt.objects.all()] == ["unknown", "not_sent"]
    with pytest.raises(Conflict, match="may already have reached"):
        requests.cancel(world.caller, action.id)


@pytest.mark.parametrize("fault", ["500", "404", "garbage", "redirect"])
def test_a_write_that_never_landed_is_sent_again_inside_the_window(world, fault):
    world.office.fault("execute", fault)

    action = world.run(approved(world, world.office))
    assert action.state == "unknown"

    assert world.run_when_due(action).state == "succeeded"
    assert (len(world.office.refunds), world.office.executions) == (1, 2)


def test_a_declined_resend_stays_unknown_since_the_first_may_land(world):
    world.office.fault("execute", "500_then_pay_late")
    world.office.fault("execute", "decline")

    action = world.run_when_due(world.run(approved(world, world.office)))
    assert action.state == "unknown"
    world.office.finish_late()

    assert world.run_when_due(action).state == "succeeded"


def test_nothing_is_resent_after_the_window(world, provider):
    provider.fault("execute", "500")
    action = world.run(approved(world, provider))
    world.pass_time(hours=24)

    assert world.run(action).state == "unknown"
    assert provider.executions == 1


def test_nothing_is_ever_resent_without_a_window(world):
    world.configure(window=None)
    world.office.fault("execute", "500_then_pay_late")

    action = world.run_when_due(world.run(approved(world, world.office)))
    assert (action.state, world.office.executions) == ("unknown", 1)
    world.office.finish_late()

    assert world.run_when_due(action).state == "succeeded"


@pytest.mark.parametrize("step", ["lookup", "check"])
@pytest.mark.parametrize("fault", ["500", "garbage"])
def test_nothing_is_sent_while_the_provider_cannot_be_asked(world, provider, step, fault):
    action = approved(world, provider)
    provider.fault(step, fault)

    action = world.run(action)

    assert (action.state, action.error["code"]) == ("approved", "provider_unavailable")
    assert provider.executions == 0
    assert world.run_when_due(action).state == "succeeded"


def test_retries_back_off(world):
    action = approved(world, world.office)
    world.office.fault("lookup", "500", times=4)

    for _ in range(4):
        action = world.run_when_due(action)

    assert action.due_at - action.updated_at == timedelta(seconds=8)


def test_an_effect_the_provider_already_holds_is_not_sent_again(world):
    """As after a restore, when an agent retries a key whose action the backup lacks."""
    from approvals.lifecycle import payload

    payment = world.payment(5000, at=world.stripe)
    action_id = payload.action_id(payload.key_digest("support-bot", "", "order-1"))
    reference = world.stripe.refund_in_dashboard(payment, 5000, action_id=action_id)

    action = world.refund(payment, 5000, key="order-1")
    assert [warning["code"] for warning in action.warnings] == ["already_at_provider"]
    action = world.run(world.approve(action, reason="Restored."))

    assert (action.state, action.reference) == ("succeeded", reference)
    assert world.stripe.executions == 0


def test_unreadable_characters_in_a_reply_are_escaped_and_recorded(world):
    action = approved(world, world.office)
    world.office.always_reply(
        "execute",
        b'{"status": "failed", "message": "no\\u0000pe \\ud800", "result": {"a\\u0000": 1}}',
    )

    action = world.run(action)

    assert action.error["message"] == "no\\u0000pe \\ud800"
    assert world.events(action)[-1].personal_detail["result"] == {"a\\u0000": 1}


def test_the_approval_is_sealed_before_the_call_goes_out(world):
    from approvals.models.events import Unsealed

    action = approved(world, world.office)
    unsealed = []
    types = Unsealed.objects.values_list("event__type", flat=True)
    world.office.before("execute", lambda: unsealed.extend(world.in_thread(list, types)))

    world.run(action)

    assert unsealed == ["action.sent"]
