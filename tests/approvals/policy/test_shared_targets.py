"""A tool of one's own whose target, an offer code, belongs to no one customer."""

from approvals.access.tokens import authenticate, mint

OFFER = """
[tools.redeem_offer]
connector = "office"
effect = "irreversible"
customer = "required"
target = "offer"
{money}
[tools.redeem_offer.arguments]
type = "object"
required = ["offer", "amount", "currency"]
properties.offer.type = "string"
properties.amount.type = "integer"
properties.currency.type = "string"
"""


def redeeming(world, money="money = {}"):
    world.configure(OFFER.format(money=money))
    *_, host = world.add_agent("shop", ["redeem_offer"], per_customer=True)

    def redeem(customer, amount=500):
        world.office.always_reply("check", {"target": "SPRING", "customer": customer, "facts": {}})
        caller = authenticate(mint(host, customer=customer)[0])
        arguments = {"offer": "SPRING", "amount": amount, "currency": "USD"}
        return world.stage("redeem_offer", caller=caller, **arguments)

    return redeem


def test_a_token_is_warned_only_of_its_own_customers_actions(world):
    redeem = redeeming(world)
    first = redeem("cus_a")
    rejected = world.reject(redeem("cus_a", 777))

    assert redeem("cus_b").warnings == []
    assert [warning["action_id"] for warning in redeem("cus_a").warnings] == [first.id, rejected.id]


def test_declaring_its_money_later_lets_nothing_past_the_limits(world):
    action = redeeming(world, money="")("cus_a", 900000)

    world.configure(OFFER.format(money="money = {}"))

    action = world.fresh(action)
    assert (action.state, action.error["code"]) == ("cancelled", "tool_changed")
