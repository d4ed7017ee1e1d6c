"""One set of steps, run against the fake always, and against a Stripe sandbox if there is a key."""

import os
from datetime import timedelta

import pytest
import stripe

from approvals.config.active import active
from approvals.connectors.registry import connect
from approvals.controls import configuration
from approvals.lifecycle.deciding.undoing import undo
from approvals.lifecycle.payload import call_for
from approvals.models.reconciliation import Finding
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from tests.factories import SECRETS

KEY_VARIABLE = "STRIPE_SANDBOX_KEY"
CONFIGURATION = """
version = 1

[connectors.stripe]
kind = "stripe"
base_url = "{url}"
api_key_env = "{variable}"

[tools]
refund_payment = {{ connector = "stripe" }}
tag_transaction = {{ connector = "stripe" }}
"""


def refund_look_up_undo_and_reconcile(world, url):
    key = os.environ[KEY_VARIABLE].strip()
    if not key.startswith(("sk_test_", "rk_test_")):
        # With no traceback, which could print the key.
        pytest.fail(f"{KEY_VARIABLE} must be a test key: sk_test_ or rk_test_.", pytrace=False)
    configuration.apply(CONFIGURATION.format(url=url, variable=KEY_VARIABLE), by=SHELL)
    connector = connect(active().connectors["stripe"])
    addresses = dict.fromkeys(("api", "connect", "files", "meter_events"), url)
    merchant = stripe.StripeClient(key, base_addresses=addresses).v1
    payment = merchant.payment_intents.create(
        {
            "amount": 5000,
            "currency": "usd",
            "payment_method": "pm_card_visa",
            "automatic_payment_methods": {"enabled": True, "allow_redirects": "never"},
            "confirm": True,
        }
    )

    refund = world.refund(payment.id, 1200)
    assert refund.target == payment.latest_charge
    assert connector.lookup(call_for(refund, active())) is None
    refund = world.run(world.approve(refund))
    assert refund.state == "succeeded", refund.error
    assert connector.lookup(call_for(refund, active())).reference == refund.reference
    # A resend under the same key meets the first refund.
    assert connector.execute(call_for(refund, active())).reference == refund.reference
    assert merchant.charges.retrieve(refund.target).amount_refunded == 1200

    def tag():
        return merchant.charges.retrieve(refund.target).to_dict()["metadata"].get("tag")

    tagged = world.run(world.stage("tag_transaction", transaction_id=payment.id, tag="checked"))
    assert tag() == "checked"
    assert world.run(undo(tagged.id, by=world.analyst)).state == "succeeded"
    assert tag() is None

    outside = merchant.refunds.create({"payment_intent": payment.id, "amount": 300})
    (run,) = reconcile(by=SHELL, since=refund.created_at - timedelta(minutes=1))
    assert run.result == "compared", run.problem
    # A sandbox may hold other people's refunds too.
    found = Finding.objects.filter(target=refund.target)
    assert [(each.subject, each.amount) for each in found] == [(outside.id, 300)]


@pytest.mark.skipif(not os.environ.get(KEY_VARIABLE), reason=f"{KEY_VARIABLE} is not set")
def test_against_a_stripe_sandbox(world):
    refund_look_up_undo_and_reconcile(world, stripe.DEFAULT_API_BASE)


def test_against_the_fake(world, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, SECRETS["STRIPE_API_KEY"])
    refund_look_up_undo_and_reconcile(world, world.stripe.url)


@pytest.mark.parametrize("key", ["sk_live_0", "rk_live_0", "pk_test_0", "0"])
def test_any_but_a_test_key_is_refused_before_it_is_used(stripe_fake, monkeypatch, key):
    monkeypatch.setenv(KEY_VARIABLE, key)
    with pytest.raises(pytest.fail.Exception, match="must be a test key"):
        refund_look_up_undo_and_reconcile(None, stripe_fake.url)
    assert not stripe_fake.requests
