from approvals.audit.filters import Filters


def test_a_payment_is_found_by_the_id_that_the_agent_gave(world):
    world.stripe.add_payment("ch_1", 10000, "USD", "cus_1", payment_intent="pi_1")
    actions = {world.refund("pi_1"), world.refund("ch_1", 100)}
    world.refund()
    by_intent, by_charge = Filters(payment="pi_1"), Filters(payment="ch_1")

    assert set(by_intent.actions()) == actions
    assert set(by_intent.events()) == set(by_charge.events()) != set()
