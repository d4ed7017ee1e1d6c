from datetime import UTC, datetime, timedelta

import pytest

from approvals.connectors.protocol import NotSent, Refused, Unavailable, Uncertain
from approvals.connectors.stripe import ledger
from tests.fakes.stripe.store import StripeError
from tests.harness.commands import eventually


def test_a_payment_intent_and_its_charge_are_one_target(stripe):
    call = stripe.refund(payment="pi_1")
    checked = stripe.connector.check(call)
    assert checked.target == "ch_1"
    assert checked.url == "https://dashboard.stripe.com/test/payments/ch_1"
    reference = stripe.connector.execute(call).reference
    assert stripe.fake.refunds[0]["payment"] == "ch_1"
    assert stripe.connector.lookup(call).reference == reference


@pytest.mark.parametrize(
    ("currency", "ours", "theirs"),
    [
        *(("ISK", 500, 50000), ("UGX", 500, 50000), ("MGA", 50000, 500), ("KWD", 1250, 1250)),
        *(("JPY", 500, 500), ("IDR", 15000000, 15000000), ("HUF", 1050, 1050)),
    ],
)
def test_amounts_are_converted_to_stripes_units_and_back(stripe, currency, ours, theirs):
    call = stripe.refund(ours, currency, stripe.fake.add_payment("ch_2", ours * 2, currency))
    assert stripe.connector.execute(call).status == "succeeded"
    assert stripe.fake.last_write["amount"] == str(theirs)
    facts = stripe.connector.check(call).facts
    assert (facts["amount_paid"], facts["refunds"][0]["amount"]) == (ours * 2, ours)


@pytest.mark.parametrize(
    ("currency", "amount", "hint"), [("KWD", 1255, "1250 or 1260"), ("MGA", 50, "such as 100.")]
)
def test_an_amount_stripe_cannot_move_is_refused_and_never_rounded(stripe, currency, amount, hint):
    call = stripe.refund(amount, currency, stripe.fake.add_payment("ch_2", 100000, currency))
    with pytest.raises(Refused, match=hint):
        stripe.connector.check(call)
    assert stripe.connector.execute(call).status == "failed"
    assert stripe.fake.executions == 0


def test_only_what_was_captured_can_be_refunded(stripe):
    stripe.fake.add_payment("ch_held", 5000, "USD", captured=False)
    with pytest.raises(Refused, match="not captured"):
        stripe.connector.check(stripe.refund(payment="ch_held"))
    stripe.fake.add_payment("ch_part", 5000, "USD", amount_captured=3000)
    assert stripe.connector.check(stripe.refund(payment="ch_part")).facts["amount_paid"] == 3000


@pytest.fixture
def part_captured(stripe):
    """USD 30.00 of 50.00, by a capture that showed the other 20.00 as a refund."""
    stripe.fake.add_payment("ch_part", 5000, "USD", "cus_2", amount_captured=3000, fee=100)
    stripe.fake.release_as_refund("ch_part")
    return "ch_part"


def listed(stripe):
    now, hour = datetime.now(UTC), timedelta(hours=1)
    return list(stripe.connector.effects("refund_payment", now - hour, now + hour))


def test_the_rest_of_an_older_partial_capture_is_no_refund(stripe, part_captured):
    facts = stripe.connector.check(stripe.refund(payment=part_captured)).facts
    assert (facts["amount_paid"], facts["refunds"]) == (3000, [])
    payment = stripe.read("lookup_transaction", transaction_id=part_captured, fields=["refunds"])
    assert (payment["amount"], payment["amount_refunded"], payment["refunds"]) == (3000, 0, [])
    assert stripe.read("get_my_orders", "cus_2")["items"][0]["amount_refunded"] == 0
    settled = stripe.read("get_settlement_status", transaction_id=part_captured)
    assert (settled["gross"], settled["net"]) == (3000, 2900)
    ledger = stripe.read("search_ledger_entries", transaction_id=part_captured)
    assert ledger["totals"] == [{"currency": "USD", "amount": 3000}]
    assert listed(stripe) == []
    assert stripe.connector.execute(stripe.refund(3000, payment="ch_part")).status == "succeeded"


@pytest.mark.parametrize("older", [True, False])
def test_a_true_refund_as_large_as_the_uncaptured_rest_still_counts(stripe, older):
    stripe.fake.add_payment("ch_part", 5000, "USD", "cus_2", amount_captured=3000)
    if older:
        stripe.fake.release_as_refund("ch_part")
    reference = stripe.fake.refund_in_dashboard("ch_part", 2000)
    facts = stripe.connector.check(stripe.refund(payment="ch_part")).facts
    assert [refund["reference"] for refund in facts["refunds"]] == [reference]
    assert stripe.read("lookup_transaction", transaction_id="ch_part")["amount_refunded"] == 2000
    assert [(each.reference, each.customer) for each in listed(stripe)] == [(reference, "cus_2")]


def test_an_older_cancelled_authorisation_is_no_refund(stripe):
    stripe.fake.release_as_refund(stripe.fake.add_payment("ch_held", 5000, "USD", captured=False))
    assert stripe.read("lookup_transaction", transaction_id="ch_held")["amount_refunded"] == 0
    assert listed(stripe) == []


@pytest.mark.parametrize("payment", ["ch_1", "pi_1"])
def test_refunds_beyond_the_ten_that_come_with_the_charge_count(stripe, payment):
    for _ in range(11):
        stripe.fake.refund_in_dashboard("ch_1", 1)
    assert len(stripe.connector.check(stripe.refund(payment=payment)).facts["refunds"]) == 11


def test_the_reviewer_is_told_what_stripe_does_about_fraud(world):
    action = world.refund(world.payment(at=world.stripe), reason="fraudulent")
    assert "block-lists the card and the email" in action.warnings[0]["message"]


def test_a_pending_refund_says_what_it_waits_for(stripe):
    stripe.fake.fault("execute", "pending")
    call = stripe.refund()
    for outcome in (stripe.connector.execute(call), stripe.connector.lookup(call)):
        assert outcome.message == "Stripe says: pending (insufficient funds)."
        assert outcome.result == {"pending_reason": "insufficient_funds"}


def test_a_cached_500_stays_uncertain_however_often_it_is_resent(stripe):
    stripe.fake.fault("execute", "500")
    call = stripe.refund()
    for _ in range(2):
        with pytest.raises(Uncertain, match="500"):
            stripe.connector.execute(call)
    assert (stripe.fake.executions, stripe.fake.refunds) == (2, [])


def test_a_key_in_use_is_uncertain_since_the_first_request_may_pay(stripe):
    call = stripe.refund()
    stripe.fake.delay = 60
    with pytest.raises(Uncertain):
        stripe.impatient.execute(call)
    eventually(lambda: call.key in stripe.fake._keys)
    with pytest.raises(Uncertain, match="409"):
        stripe.connector.execute(call)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("requires_action", "submitted"), ("canceled", "failed"), ("a_new_status", "submitted")],
)
def test_only_succeeded_is_a_success(stripe, theirs, ours):
    call = stripe.refund()
    stripe.fake.set_refund_status(stripe.connector.execute(call).reference, theirs)
    assert stripe.connector.lookup(call).status == ours


def test_a_wrong_key_sends_nothing_and_is_not_quoted(stripe, monkeypatch):
    monkeypatch.setenv("STRIPE_API_KEY", "sk_test_wrong")
    with pytest.raises(NotSent, match="API key") as raised:
        stripe.connector.execute(stripe.refund())
    assert "wrong" not in str(raised.value)


def test_a_payment_that_has_vanished_proves_nothing_about_its_refund(stripe):
    with pytest.raises(Unavailable):
        stripe.connector.lookup(stripe.refund(payment="ch_gone"))


def test_a_failed_read_before_a_tag_means_that_nothing_was_sent(stripe):
    stripe.fake.fault("read", "500")
    with pytest.raises(NotSent):
        stripe.connector.execute(stripe.call("tag_transaction", transaction_id="ch_1", tag="a"))
    assert stripe.fake.executions == 0


def test_a_closed_dispute_with_no_event_is_neither_ours_nor_absent(stripe):
    dispute = stripe.fake.open_dispute("ch_1")
    stripe.fake.account.objects[dispute]["status"] = "lost"
    with pytest.raises(Unavailable, match="by whom"):
        stripe.connector.lookup(stripe.call("accept_chargeback", chargeback_id=dispute))


def test_settlement_follows_a_payment_into_its_own_payout(stripe):
    stripe.fake.add_payment("ch_2", 2000, "USD", fee=88)

    def settlement():
        return stripe.read("get_settlement_status", transaction_id="ch_2")

    assert settlement().items() >= {"status": "pending", "fee": 88, "net": 1912}.items()
    stripe.fake.pay_out("ch_1")
    payout = stripe.fake.pay_out("ch_2", status="in_transit")
    assert (settlement()["status"], settlement()["payout_id"]) == ("in_transit", payout)
    stripe.fake.account.objects[payout]["status"] = "failed"
    assert settlement()["status"] == "payout_failed"
    assert stripe.read("search_ledger_entries", payout_id=payout)["count"] == 1


def test_a_ledger_search_can_name_both_a_payment_and_a_payout(stripe):
    stripe.fake.add_payment("ch_2", 2000, "USD")
    stripe.fake.refund_in_dashboard("ch_1", 500)
    ours, other = stripe.fake.pay_out("ch_1"), stripe.fake.pay_out("ch_2")

    def sources(payout):
        found = stripe.read("search_ledger_entries", transaction_id="ch_1", payout_id=payout)
        return [row["source_id"] for row in found["items"]]

    assert (sources(ours), sources(other)) == (["ch_1"], [])
    with pytest.raises(Refused, match="No such payout"):
        sources("po_none")
    with pytest.raises(StripeError):
        stripe.fake.account.list("balance_transaction", {"payout": ours, "source": "ch_1"})


def test_a_total_over_too_many_entries_says_that_it_is_partial(stripe, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_ROWS_SCANNED", 120)
    for _ in range(130):
        stripe.fake.refund_in_dashboard("ch_1", 1)
    days = {"from_date": "2020-01-01", "to_date": str(datetime.now(UTC).date())}
    found = stripe.read("search_ledger_entries", **days)
    assert (found["count"], found["partial"]) == (120, True)
    assert "fewer days" in found["note"]

    beyond = stripe.read("search_ledger_entries", **days, type="payment")
    rest = stripe.read(
        "search_ledger_entries", **days, type="payment", cursor=beyond["next_cursor"]
    )
    assert [row["source_id"] for row in beyond["items"] + rest["items"]] == ["ch_1"]
