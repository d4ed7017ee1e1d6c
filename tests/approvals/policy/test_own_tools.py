"""Tools that come from the configuration file alone get every control that a refund gets."""

import pytest

from approvals.lifecycle.deciding.amending import amend
from approvals.values.errors import Forbidden, Invalid

CREDIT = """
[tools.grant_credit]
connector = "office"
effect = "irreversible"
target = "account"
money = { amount = "cents", currency = "code" }
sensitive = ["message"]
title = "Credit {money} to {account}"
[tools.grant_credit.arguments]
type = "object"
required = ["account", "cents", "code"]
properties.account = { type = "string" }
properties.cents = { type = "integer" }
properties.code = { type = "string" }
properties.message = { type = "string" }

[[rules]]
name = "Large"
over = { EUR = "50" }
approvals = 2

[[budgets]]
name = "Credits"
per = "all"
window = "1d"
max = { EUR = "100" }
"""


@pytest.fixture
def credit(world):
    world.configure(CREDIT)
    world.grant("grant_credit")
    world.office.always_reply("check", {"target": "acc_1", "customer": "cus_1", "facts": {}})
    return lambda cents, **more: world.stage(
        "grant_credit", account="acc_1", cents=cents, code="eur", **more
    )


def test_its_money_fields_bring_rules_budgets_and_amendment(world, credit):
    action = credit(6000)
    assert (action.title, action.approvals_needed) == ("Credit €60.00 to acc_1", 2)
    with pytest.raises(Forbidden, match=r"€40.00 left"):
        credit(4001)
    with pytest.raises(Invalid, match="whole number of minor units"):
        credit(-1)

    amended = amend(action.id, by=world.senior, digest=action.digest, amount=100)

    assert amended.arguments == {"account": "acc_1", "cents": 100, "code": "EUR"}


def test_its_sensitive_arguments_are_kept_only_in_erasable_rows(world, credit):
    action = credit(100, message="Sorry about your hip.")

    assert action.arguments["message"] == "Sorry about your hip."
    assert "message" not in action.public_arguments
    assert "hip." not in world.events(action)[0].canonical


def test_a_tool_that_leaves_the_allowlist_takes_its_waiting_actions_with_it(world, credit):
    action = credit(100)

    world.configure()

    assert world.fresh(action).error["code"] == "tool_not_listed"
