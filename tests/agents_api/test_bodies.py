import json

import pytest

from agents_api.bodies import MAX_BODY_BYTES, parse
from approvals.tools import case
from approvals.values.errors import Refusal
from approvals.values.strict_json import MAX_NESTING, MAX_VALUES


def nested(levels):
    return b'{"a":' * levels + b"1" + b"}" * levels


@pytest.mark.parametrize(
    ("body", "code", "says"),
    [
        (b"", "invalid_json", "JSON"),
        (b"[]", "invalid_json", "object"),
        (b'{"a": "\xff"}', "invalid_json", "UTF-8"),
        (b'{"a": {"amount": 1, "amount": 9000}}', "invalid_json", "'amount' appears twice"),
        (b'{"a": NaN}', "invalid_json", "finite"),
        (b'{"a": 1e999}', "invalid_json", "finite"),
        (b'{"a": ' + b"9" * 5000 + b"}", "invalid_json", "digits"),
        (nested(MAX_NESTING + 1), "too_deep", "32 levels"),
        (nested(100_000), "too_deep", "32 levels"),
        (json.dumps({"a": [0] * MAX_VALUES}).encode(), "too_large", "values"),
        (b" " * MAX_BODY_BYTES + b"{}", "too_large", "bytes"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_body_that_is_ambiguous_or_beyond_a_limit_is_refused(body, code, says):
    with pytest.raises(Refusal) as refusal:
        parse(body)

    assert refusal.value.code == code
    assert says in refusal.value.message


def test_a_byte_order_mark_and_windows_line_ends_change_nothing():
    assert parse(b'\xef\xbb\xbf{\r\n"a": "\xc3\xa9"\r\n}\r\n') == {"a": "é"}


def test_the_deepest_body_and_the_largest_case_fit():
    largest = {
        "summary": "😀" * case.MAX_SUMMARY_LENGTH,
        "evidence": [{"label": "語" * 200, "url": "x" * 2000}] * case.MAX_EVIDENCE_ITEMS,
        "claims": {str(n): "語" * 1000 for n in range(case.MAX_CLAIMS)},
    }

    assert parse(json.dumps(largest).encode()) == largest
    assert parse(nested(MAX_NESTING)) == json.loads(nested(MAX_NESTING))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('{"amount": 100, "amount": 9000}', "invalid_json"),
        (nested(400).decode(), "too_deep"),
        (json.dumps({"a": [0] * MAX_VALUES}), "too_large"),
    ],
    ids=["twice", "deep", "large"],
)
def test_json_sent_as_text_is_held_to_the_same_limits(rest, text, code):
    assert rest.stage("refund_payment", text).json()["code"] == code
    assert (
        rest.read("lookup_transaction", transaction_id="txn_1", fields=text).json()["code"] == code
    )
