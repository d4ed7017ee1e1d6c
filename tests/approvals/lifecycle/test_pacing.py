import pytest

from approvals.controls import configuration
from approvals.lifecycle.sending import pacing
from approvals.runtime.wake import redis_client
from approvals.values.actors import SHELL


@pytest.fixture
def approved(world):
    kind = 'kind = "stripe"'
    text = world.config_text().replace(kind, f"{kind}\nsends_per_second = 20")
    configuration.apply(text, by=SHELL)
    action = world.approve(world.refund(world.payment(at=world.stripe)))
    world.stripe.requests.clear()
    return action


def test_one_turn_asks_each_of_stripes_endpoints_at_most_once(world, approved):
    assert world.run(approved).state == "succeeded"
    assert world.stripe.requests == {
        ("GET", "refunds"): 1,
        ("GET", "charges"): 1,
        ("POST", "refunds"): 1,
    }


def test_an_attempt_that_gets_no_turn_reads_nothing(world, approved, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_WAIT_SECONDS", 0.05)
    redis_client().set("secondkey:turn:stripe", 1)

    assert world.run(approved).error["code"] == "throttled"
    assert not world.stripe.requests

    redis_client().delete("secondkey:turn:stripe")
    assert world.run_when_due(approved).state == "succeeded"
