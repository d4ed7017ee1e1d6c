import json

import pytest

from approvals.tools.arguments import normalise, normalise_case
from approvals.tools.writes import REFUND_PAYMENT, SUBMIT_CHARGEBACK_EVIDENCE
from approvals.values.errors import Invalid

CLEAN = {"transaction_id": "ch_1", "amount": 500, "currency": "GBP", "reason": "duplicate"}


@pytest.mark.parametrize(
    "sent",
    [
        CLEAN | {"amount": "500"},
        CLEAN | {"currency": " gbp ", "reason": "Duplicate ", "transaction_id": "ch_1\n"},
        json.dumps(CLEAN),
    ],
)
def test_a_clients_slips_give_the_same_arguments(sent):
    assert normalise(REFUND_PAYMENT, sent) == CLEAN


def test_null_for_an_optional_field_is_the_same_as_leaving_it_out():
    clean = {"chargeback_id": "dp_1", "explanation": "Delivered."}
    assert normalise(SUBMIT_CHARGEBACK_EVIDENCE, clean | {"customer_name": None}) == clean


@pytest.mark.parametrize("amount", [0, -1, None, ..., True, 90.5, 90.0, "90.00", "", [1], 10**12])
def test_an_amount_must_be_a_whole_number_of_minor_units(amount):
    sent = {name: value for name, value in (CLEAN | {"amount": amount}).items() if value is not ...}

    with pytest.raises(Invalid, match="whole number of minor units") as refusal:
        normalise(REFUND_PAYMENT, sent)
    assert [error["field"] for error in refusal.value.extra["errors"]] == ["arguments.amount"]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"currency": "ZZZ"}, "currency: must be an ISO 4217 code"),
        ({"reason": "sad"}, "must be one of duplicate, fraudulent"),
        ({"destination": "x"}, "destination: is not an argument; the arguments are transaction_id"),
        ({"transaction_id": "ch_\x00"}, "transaction_id: holds a NUL"),
        ({"\ud800": 1}, r"\\ud800: holds a NUL or half"),
        ({"transaction_id": "4242424242424242"}, "holds a card number"),
        ({"transaction_id": "x" * 256}, "has 256 characters; the most is 255"),
        ({"reason": json.loads("[" * 20 + "]" * 20)}, "nested more than 16"),
        ({"amount": float("nan")}, "finite"),
    ],
)
def test_a_bad_argument_is_named_with_its_fix(change, told):
    with pytest.raises(Invalid, match=told):
        normalise(REFUND_PAYMENT, CLEAN | change)


@pytest.mark.parametrize(
    "sent",
    [
        " Broken. ",
        {"summary": "Broken.", "evidence": None, "claims": "{}"},
        '{"summary": "Broken."}',
    ],
)
def test_a_case_is_taken_in_the_forms_that_clients_send(sent):
    assert normalise_case(sent, required=True) == {
        "summary": "Broken.",
        "evidence": [],
        "claims": {},
    }


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        "data:text/html,x",
        "//example.com",
        "https://",
        "https://good.example@bad.example/",
        "https://a.example\\@b.example",
        "https://a.example/\u202e",
        "http://[",
    ],
)
def test_evidence_links_are_plain_web_addresses(url):
    with pytest.raises(Invalid, match=r"case\.evidence\.0\.url"):
        normalise_case({"summary": "x", "evidence": [{"label": "a", "url": url}]}, required=True)


@pytest.mark.parametrize("case", [None, {}, {"summary": " "}, {"summary": "x" * 20001}, "a\x00"])
def test_a_case_needs_a_summary_of_sane_size(case):
    with pytest.raises(Invalid, match=r"case\.summary"):
        normalise_case(case, required=True)


@pytest.mark.parametrize("number", [2**53, 1e16, -1.234e25])
def test_a_number_that_the_database_would_rewrite_is_refused(number):
    with pytest.raises(Invalid, match=r"arguments\.rate: is too large a number"):
        normalise(REFUND_PAYMENT, CLEAN | {"rate": number})
    with pytest.raises(Invalid, match=r"case\.claims\.rate: is too large a number"):
        normalise_case({"summary": "A sample.", "claims": {"rate": number}}, required=True)
