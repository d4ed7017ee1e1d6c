import pytest
from django.db import connection

from approvals.lifecycle.asking import requests
from approvals.lifecycle.asking.previewing import preview
from approvals.lifecycle.asking.staging import stage
from approvals.models import Action, Event
from approvals.values.errors import Busy, Forbidden, Invalid, Refusal


def codes(action):
    return [warning["code"] for warning in action.warnings]


def refund(payment, amount=2550, **changes):
    return {
        "transaction_id": payment,
        "amount": amount,
        "currency": "USD",
        "reason": "requested_by_customer",
        **changes,
    }


def call(world, arguments, key="k", case="Broken.", tool="refund_payment"):
    return stage(world.caller, idempotency_key=key, tool=tool, arguments=arguments, case=case)


def test_one_key_before_and_after_execution_is_one_action(world):
    arguments = refund(world.payment(2550))
    first, created = call(world, arguments)
    assert (created, call(world, arguments)) == (True, (first, False))
    world.run(world.approve(first))

    again, created = call(world, arguments)

    assert (again.id, again.state, created) == (first.id, "succeeded", False)
    assert len(world.office.refunds) == 1


def test_a_retry_is_answered_after_its_grant_its_tool_and_its_provider_are_gone(world):
    from approvals.controls import configuration
    from approvals.values.actors import SHELL

    arguments = refund(world.payment(), currency=" usd ")
    action, _ = call(world, arguments)
    world.run(world.approve(action))
    configuration.apply("version = 1", by=SHELL)
    world.office.stop()

    assert call(world, arguments)[0].state == "succeeded"


@pytest.mark.parametrize(
    ("change", "named"),
    [({"amount": 1}, "arguments"), ({"case": "Else."}, "case"), ({"tool": "x"}, "tool")],
)
def test_a_key_reused_for_another_request_names_the_first_action(world, change, named):
    payment = world.payment()
    first, _ = call(world, refund(payment))

    with pytest.raises(Invalid, match=f"already staged {first.id}.*{named}"):
        call(world, refund(payment, change.pop("amount", 2550)), **change)


def test_a_refusal_does_not_use_the_key_up(world):
    payment = world.payment(1000)
    with pytest.raises(Invalid, match=r"\$10.00 is left \(1000 in minor units\)"):
        call(world, refund(payment, 1001))

    assert call(world, refund(payment, 1000))[1]
    refused = Event.objects.get(type="call.refused")
    assert (refused.detail["code"], refused.target) == ("exceeds_refundable", payment)
    assert refused.personal_detail["arguments"]["amount"] == 1001


def test_keys_are_scoped_to_their_agent(world):
    *_, other = world.add_agent("other-bot")

    assert world.refund(key="same").id != world.refund(key="same", caller=other).id


@pytest.mark.parametrize("key", [None, "", "  ", "x" * 256, "a\x00", True, ["k"]])
def test_a_bad_key_is_refused(world, key):
    with pytest.raises(Refusal, match="idempotency key"):
        call(world, refund(world.payment()), key=key)


def test_open_refunds_hold_their_amount_until_they_end(world, provider):
    payment = world.payment(6000, at=provider)
    first = world.refund(payment, 4000)
    with pytest.raises(Invalid) as refusal:
        world.refund(payment, 4000)
    assert refusal.value.extra == {"refundable": 2000}

    requests.cancel(world.caller, first.id)

    assert world.refund(payment, 6000).state == "pending"


def test_a_paid_refund_is_counted_once(world, provider):
    payment = world.payment(6000, at=provider)
    world.paid_refund(payment, 4000)

    assert world.refund(payment, 2000).state == "pending"


def test_a_refund_that_finishes_between_the_read_and_the_lock_still_counts(world, monkeypatch):
    from approvals.providers import calling

    payment = world.payment(6000)
    first = world.approve(world.refund(payment, 4000))
    checked = calling.checked

    def read_and_then_the_first_is_paid(*arguments, **options):
        answer = checked(*arguments, **options)
        world.run(first)
        return answer

    monkeypatch.setattr(calling, "checked", read_and_then_the_first_is_paid)

    with pytest.raises(Invalid, match=r"\$20.00 is left"):
        world.refund(payment, 2001)


def test_a_payment_intent_and_its_charge_share_one_reservation(world):
    charge = world.payment(6000, at=world.stripe, payment_intent="pi_1")
    world.refund("pi_1", 4000)

    with pytest.raises(Invalid, match=r"\$20.00 is left"):
        world.refund(charge, 4000)


def test_the_wrong_currency_is_refused(world):
    with pytest.raises(Invalid, match="was made in GBP, not USD"):
        world.refund(world.payment(currency="GBP"))


@pytest.mark.parametrize("payment", ["txn_nothing", "ch_nothing", "order_1"])
def test_an_unknown_payment_is_refused(world, payment):
    with pytest.raises(Invalid) as refusal:
        world.refund(payment)
    assert refusal.value.code == "unknown_payment"


def test_a_provider_that_is_down_stages_nothing(world):
    payment = world.payment()
    world.office.stop()

    with pytest.raises(Busy):
        world.refund(payment)
    assert not Action.objects.exists()


def test_facts_that_lack_the_refunds_are_not_trusted(world):
    facts = {"amount_paid": 10000, "currency": "USD"}
    world.office.always_reply("check", {"target": "txn_1", "customer": None, "facts": facts})

    with pytest.raises(Busy, match="refunds"):
        world.refund("txn_1")


def test_unlisted_and_ungranted_tools_are_refused(world):
    *_, tagger = world.add_agent("tagger", ["tag_transaction", "wire_money"])

    with pytest.raises(Forbidden, match="not granted refund_payment"):
        world.refund(caller=tagger)
    with pytest.raises(Forbidden, match="no tool named 'wire_money'"):
        world.stage("wire_money", caller=tagger)


@pytest.mark.parametrize("paid_first", [False, True])
def test_the_same_payment_and_amount_under_a_new_key_is_a_possible_duplicate(world, paid_first):
    payment = world.payment()
    first = world.paid_refund(payment) if paid_first else world.refund(payment)

    second = world.refund(payment, reason="duplicate")

    assert [(w["code"], w["action_id"]) for w in second.warnings] == [
        ("possible_duplicate", first.id)
    ]
    assert codes(world.fresh(first)) == []
    with pytest.raises(Invalid, match="Write why"):
        world.approve(second)
    assert world.approve(second, reason="A second parcel.").state == "approved"


def test_the_earlier_twin_is_warned_of_once_the_later_is_approved(world):
    payment = world.payment()
    first, second = world.refund(payment), world.refund(payment)

    world.approve(second, reason="Checked.")

    assert codes(world.fresh(first)) == ["possible_duplicate"]


def test_each_other_warning_is_raised(world):
    payment = world.payment(customer="cus_1")
    world.reject(world.refund(payment, 100))
    for _ in range(3):
        world.refund(world.payment(customer="cus_1"))
    world.office.open_dispute(payment)

    action = world.refund(payment, 99, reason="fraudulent", claims={"disputed": False})

    assert codes(action) == [
        *("rejected_before", "open_dispute", "blocks_card", "claim_contradicted"),
        "frequent_refunds",
    ]


def test_card_numbers_and_secrets_never_reach_the_database(world):
    card, secret = "4242 4242 4242 4242", "sk_live_" + "abcdefgh12345678"
    action = world.refund(summary=f"Card {card}, key {secret}.", key=card, claims={card: secret})
    with pytest.raises(Invalid, match="card number"):
        world.stage("tag_transaction", transaction_id=world.payment(), tag=card)
    world.reject(action, reason=f"Not {card}")

    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT string_agg(t::text, ' ') FROM {table} t")
            rows = cursor.fetchone()[0] or ""
            assert card not in rows, table
            assert secret not in rows, table
    assert action.case["summary"] == "Card [card ending 4242], key [secret]."


def test_a_preview_says_what_would_happen_and_reserves_nothing(world):
    payment = world.payment(5000)

    def tried(tool, arguments):
        return preview(world.caller, tool=tool, arguments=arguments)

    assert tried("refund_payment", refund(payment, 5000)).outcome == "reviewed"
    assert tried("refund_payment", refund(payment, 5001)).refundable == 5000
    assert tried("tag_transaction", {"transaction_id": payment, "tag": "a"}).outcome == "applied"
    assert not Action.objects.exists()
