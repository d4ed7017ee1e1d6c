import pytest

from approvals.lifecycle.sending import execution
from tests.harness.commands import eventually

URL = "/api/v1/providers/stripe/events"


def post(client, body, headers, url=URL):
    return client.post(url, body, content_type="application/json", headers=headers)


@pytest.fixture
def at_once(monkeypatch):
    """Do the look-up in place of a worker."""
    monkeypatch.setattr(
        "agents_api.provider_webhooks.wake", lambda _, id, connector, queue: execution.run(id)
    )


def test_a_late_failure_reaches_the_action_through_a_real_worker(world, client, worker):
    action = world.approve(world.refund(world.payment(at=world.stripe)))
    eventually(lambda: world.fresh(action).state == "succeeded")
    reference = world.fresh(action).reference
    world.stripe.set_refund_status(reference, "failed")

    assert post(client, *world.stripe.webhook(reference, "refund.failed")).status_code == 200

    eventually(lambda: world.fresh(action).state == "failed")
    assert world.fresh(action).attention == "reversed"


def test_a_stale_event_is_not_believed(world, client, at_once):
    action = world.paid_refund(world.payment(at=world.stripe))
    world.stripe.set_refund_status(action.reference, "failed")
    stale = world.stripe.webhook(action.reference)
    world.stripe.set_refund_status(action.reference, "succeeded")
    assert post(client, *stale).status_code == 200
    assert world.fresh(action).state == "succeeded"


def test_an_event_before_the_reply_and_again_after_leaves_one_record(
    world, client, at_once, monkeypatch
):
    pay, statuses = world.stripe.account.refund, []

    def pay_and_tell(*arguments):
        refund = pay(*arguments)
        event = world.stripe.webhook(refund["id"], "refund.created")
        statuses.append(world.in_thread(post, client, *event).status_code)
        return refund

    monkeypatch.setattr(world.stripe.account, "refund", pay_and_tell)
    action = world.paid_refund(world.payment(at=world.stripe))
    statuses.append(post(client, *world.stripe.webhook(action.reference)).status_code)

    assert statuses == [200, 200]
    assert world.story(action).count("succeeded") == len(world.stripe.refunds) == 1


def test_only_a_fresh_signature_over_this_very_body_is_taken(world, client, at_once):
    action = world.paid_refund(world.payment(at=world.stripe))
    world.stripe.set_refund_status(action.reference, "failed")
    body, headers = world.stripe.webhook(action.reference)
    for event in [
        (body, {}),
        (body + b" ", headers),
        (b"\xff\x00", headers),
        (body, {"Stripe-Signature": "t=1,v1=\xe9"}),
        (body, {"Stripe-Signature": "t"}),
        world.stripe.webhook(action.reference, age=400),
    ]:
        response = post(client, *event)
        assert (response.status_code, response.json()["code"]) == (400, "bad_signature")
    assert post(client, body, headers, URL.replace("stripe", "office")).status_code == 404
    assert client.get(URL).status_code == 405
    assert world.fresh(action).state == "succeeded"


def test_events_about_other_things_are_acknowledged(world, client):
    payment = world.payment(at=world.stripe)
    for id in (payment, world.stripe.refund_in_dashboard(payment, 100)):
        assert post(client, *world.stripe.webhook(id)).status_code == 200
