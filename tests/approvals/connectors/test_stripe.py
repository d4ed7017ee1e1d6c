from datetime import UTC, datetime

import pytest

from approvals.connectors.protocol import NotSent, Refused, Unavailable, Uncertain
from approvals.connectors.stripe import ledger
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


def test_a_won_dispute_no_longer_counts_and_a_lost_one_refuses(stripe):
    dispute = stripe.fake.account.objects[stripe.fake.open_dispute("ch_1")]
    assert stripe.connector.check(stripe.refund()).facts["disputed"] is True
    dispute["status"] = "won"
    assert stripe.connector.check(stripe.refund()).facts["disputed"] is False
    dispute["status"] = "lost"
    with pytest.raises(Refused, match="already returned"):
        stripe.connector.check(stripe.refund())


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


def test_a_total_over_too_many_entries_says_that_it_is_partial(stripe, monkeypatch):
    monkeypatch.setattr(ledger, "MOST_SCANNED", 120)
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
