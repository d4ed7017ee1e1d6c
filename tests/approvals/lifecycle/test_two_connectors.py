"""Naming one provider in two connectors is no way around anything."""

import pytest

from approvals.controls import configuration
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal

TWINS = """
version = 1
[connectors.one]
kind = "http"
base_url = "{one}"
secret_env = "OFFICE_SECRET"
[connectors.two]
kind = "http"
base_url = "{two}"
secret_env = "OFFICE_SECRET"
[tools.refund_payment]
connector = {{ a_ = "one", b_ = "two" }}
[approver_limits.analyst]
per_action = {{ USD = "50" }}
"""


def one_payment_by_two_ids(world, second_address):
    configuration.apply(TWINS.format(one=world.office.url, two=second_address), by=SHELL)
    facts = {"amount_paid": 10000, "currency": "USD", "refunds": []}
    world.office.always_reply("check", {"target": "pay_1", "customer": "cus_1", "facts": facts})


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_approvers_limit_for_one_payment_spans_them(world, host):
    one_payment_by_two_ids(world, world.office.url.replace("127.0.0.1", host))
    world.approve(world.refund("a_1", 4000))

    with pytest.raises(Refusal, match=r"already approved \$40.00 on pay_1"):
        world.approve(world.refund("b_1", 4001))


def test_reservations_and_duplicates_span_those_with_one_address(world):
    one_payment_by_two_ids(world, world.office.url)
    first = world.refund("a_1", 4000)

    assert [w["action_id"] for w in world.refund("b_1", 4000).warnings] == [first.id]
    with pytest.raises(Refusal, match=r"\$20.00 is left"):
        world.refund("b_1", 2001)
