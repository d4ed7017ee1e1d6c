import json

import pytest

from approvals.compliance.erasure import request_erasure
from approvals.controls import configuration
from approvals.values.actors import SHELL
from console.views.review.summary import readable
from tests.agents_api.clients import Rest
from tests.console.review.reading import text_of, url


def test_the_page_gives_the_consequence_and_the_payment_before_and_after(world, analyst):
    payment = world.payment(16589, "GBP", method="Visa 4242")
    world.office.refund_in_dashboard(payment, 1000)
    world.refund(payment, 500, "GBP")
    page = text_of(analyst.get(url(world.refund(payment, 2550, "GBP"))))
    assert "Refund £25.50 to Visa 4242" in page
    assert "Refunded £10.00 £35.50 Left of £165.89 £155.89 £130.39" in page
    assert "Other open refunds hold £5.00" in page
    assert "£10.00 succeeded, outside Secondkey" in page
    assert "16589" not in page


def test_yen_and_rupiah_are_shown_in_their_own_form(world, analyst):
    assert "Refund ¥500 to" in text_of(analyst.get(url(world.refund(None, 500, "JPY"))))
    rupiah = world.refund(None, 15000000, "IDR")
    assert "Refund IDR 150,000.00 to" in text_of(analyst.get(url(rupiah)))


def test_each_claim_is_marked_against_the_facts(world, analyst):
    action = world.refund(claims={"amount_paid": 12000, "disputed": False, "loyal": True})
    page = text_of(analyst.get(url(action)))
    assert "Amount paid $120.00 $100.00 Contradicted" in page
    assert "Disputed No No Confirmed" in page
    assert "Loyal Yes \u2013 Not checkable" in page


def test_the_customers_earlier_decisions_are_shown(world, analyst):
    world.reject(world.refund(world.payment(customer="cus_1"), 700), code="suspected_fraud")
    world.refund(amount=999)
    page = text_of(analyst.get(url(world.refund(world.payment(customer="cus_1")))))
    assert "$7.00 Refund payment Rejected" in page
    assert "analyst · Suspected fraud" in page
    assert "$9.99" not in page


def test_only_this_agents_earlier_reads_about_this_customer_are_shown(world, analyst):
    payment, unrelated = world.payment(), world.payment()
    _, other_key, _ = world.add_agent("other-bot")
    for key, tool, target in (
        (world.key, "lookup_transaction", payment),
        (world.key, "get_settlement_status", unrelated),
        (other_key, "check_refund_eligibility", payment),
    ):
        assert Rest(key).post(f"reads/{tool}", {"transaction_id": target}).status_code == 200
    page = text_of(analyst.get(url(world.refund(payment))))
    assert f"Lookup transaction {payment}" in page
    assert "Get settlement status" not in page
    assert "Check refund eligibility" not in page


def test_an_erased_customers_action_still_opens(world, analyst):
    action = world.paid_refund(world.payment(customer="cus_1"), summary="Lives at 1 Sample Road.")
    request_erasure("cus_1", by=world.compliance.actor)
    page = analyst.get(url(action))
    assert "personal details were erased" in text_of(page)
    assert "Paid. $25.50 was refunded" in text_of(page)
    assert b"Sample Road" not in page.content


def test_an_action_whose_tool_has_left_the_configuration_still_opens(world, analyst):
    action = world.paid_refund()
    configuration.apply("version = 1", by=SHELL)
    assert action.title in text_of(analyst.get(url(action)))


@pytest.mark.parametrize(
    ("summary", "shown"),
    [
        ("## Order\n- **Two** jars, `W12`", "<b>Order</b>\n• <b>Two</b> jars, <code>W12</code>"),
        (json.dumps({"message": "One\n- two"}), "One\n• two"),
        ('```json\n{"order_id": 123456789012345678901}\n```', "123456789012345678901</span>"),
        ('{"message": "cut off', 'cut off</div><p class="hint">The summary breaks off'),
        ('{"message": "Fine"} but not really', "} but not really"),
        ("[Ticket 12] Broken", "[Ticket 12] Broken"),
        ("Visa ****9375 and ****1234", "Visa ****9375 and ****1234"),
        ("<img src=x> ![a](http://example.com/a.png)", "&lt;img src=x&gt; ![a](http://"),
        ('{"<b>": ["\\u202e\\ud800"]}', "<dt>&lt;b&gt;</dt>"),
        ("[" * 9000 + "]" * 9000, "[[[["),
    ],
    ids=lambda value: value[:20],
)
def test_summaries_are_readable_and_inert(summary, shown):
    html = readable(summary)
    assert shown in html
    assert "\u202e" not in html
    html.encode()


def test_a_repeated_key_hides_nothing_of_a_summary():
    shown = readable('{"message": "It is fraud.", "message": "All is well."}')

    assert "It is fraud." in shown
    assert "All is well." in shown
