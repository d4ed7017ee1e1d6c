from dataclasses import replace

import pytest

from approvals.connectors.protocol import Refused
from approvals.values.errors import Invalid


@pytest.mark.parametrize(
    ("status", "disputed"),
    [
        *(("warning_needs_response", True), ("warning_under_review", True)),
        *(("warning_closed", False), ("won", False), ("prevented", False)),
    ],
)
def test_an_inquiry_or_a_dispute_that_took_nothing_allows_a_refund(stripe, status, disputed):
    stripe.fake.open_dispute("ch_1", status)
    call = stripe.refund(10000)
    facts = stripe.connector.check(call).facts
    assert (facts["disputed"], facts["refunds"]) == (disputed, [])
    assert stripe.connector.execute(call).status == "succeeded"


@pytest.mark.parametrize(
    ("status", "code"),
    [
        *(("needs_response", "disputed"), ("under_review", "disputed")),
        *(("a_new_status", "disputed"), ("lost", "charged_back")),
        *(("appeal_needs_response", "charged_back"), ("appeal_under_review", "charged_back")),
    ],
)
def test_a_refund_that_stripe_would_refuse_is_refused_before_anyone_reviews_it(
    stripe, status, code
):
    stripe.fake.open_dispute("ch_1", status)
    with pytest.raises(Refused) as raised:
        stripe.connector.check(stripe.refund())
    assert raised.value.code == code
    assert stripe.connector.execute(stripe.refund()).status == "failed"


@pytest.mark.parametrize("differs", [{"is_charge_refundable": False}, {"currency": "eur"}])
def test_the_rest_of_a_partly_lost_payment_is_refused_where_it_is_barred_or_unknown(
    stripe, differs
):
    stripe.fake.object(stripe.fake.open_dispute("ch_1", "lost", 3000)).update(differs)
    with pytest.raises(Refused) as raised:
        stripe.connector.check(stripe.refund())
    assert raised.value.code == "charged_back"


def test_the_rest_of_a_partly_lost_payment_can_be_refunded_and_never_more(world):
    payment = world.payment(10000, at=world.stripe)
    world.stripe.refund_in_dashboard(payment, 500)
    world.stripe.open_dispute(payment, "lost", 3000)
    first = world.refund(payment, 4000)
    assert [warning["code"] for warning in first.warnings] == ["open_dispute"]

    with pytest.raises(Invalid) as raised:
        world.refund(payment, 2501)
    assert raised.value.extra["refundable"] == 2500

    assert world.paid_refund(payment, 2500).state == "succeeded"
    assert world.run(world.approve(first, reason="Other goods.")).state == "succeeded"


def test_a_second_loss_after_approval_stops_a_refund_that_no_longer_fits(world):
    payment = world.payment(10000, at=world.stripe)
    world.stripe.open_dispute(payment, "lost", 3000)
    action = world.approve(world.refund(payment, 7000), reason="Other goods.")
    world.stripe.open_dispute(payment, "lost", 1000)

    assert world.run(action).error["code"] == "exceeds_refundable"
    assert world.stripe.executions == 0


def test_an_appeal_takes_the_explanation_as_its_reason_and_nothing_else(stripe):
    dispute = stripe.fake.open_dispute("ch_1", "appeal_needs_response")
    asked = {"chargeback_id": dispute, "explanation": "It was signed for."}
    with pytest.raises(Refused, match="Leave out shipping_carrier"):
        stripe.connector.check(
            stripe.call("submit_chargeback_evidence", **asked, shipping_carrier="DHL")
        )

    call = stripe.call("submit_chargeback_evidence", **asked)
    call = replace(call, pinned=stripe.connector.check(call).pinned)
    assert stripe.connector.execute(call).status == "succeeded"

    assert (
        stripe.fake.last_write["evidence[appeal][card][reason_for_filing]"] == "It was signed for."
    )
    summary = stripe.read("summarize_chargeback", chargeback_id=dispute)
    assert summary["status"] == "appeal_under_review"
    assert summary["evidence"] == [{"kind": "appeal", "pointer": f"{dispute}#appeal"}]
    with pytest.raises(Refused, match="appeal under review"):
        stripe.connector.check(stripe.call("accept_chargeback", chargeback_id=dispute))


def test_evidence_approved_for_the_first_round_is_not_sent_as_an_appeal(world):
    dispute = world.stripe.open_dispute(world.payment(at=world.stripe))
    action = world.stage("submit_chargeback_evidence", chargeback_id=dispute, explanation="Signed.")
    world.approve(action)
    world.stripe.set_dispute_status(dispute, "appeal_needs_response")

    assert world.run(action).error["code"] == "facts_changed"
    assert world.stripe.executions == 0
