import pytest
import rfc8785
from hypothesis import given, seed
from hypothesis import strategies as st

from approvals.values.redaction import excerpt, is_storable, mask, redact, redact_text, storable

UUID = "42424242-4242-4242-4242-424242424242"


@pytest.mark.parametrize(
    "card",
    [
        "4242424242424242",
        "4242 4242 4242 4242",
        "4242-4242-4242-4242",
        "4242.4242.4242.4242",
        "4242\u00a04242\u00a04242\u00a04242",
        "4242 - 4242 - 4242 - 4242",
        "5555 5555 5555 4444",
        "3782 822463 10005",
        "6011111111111117",
    ],
)
def test_a_card_is_masked_and_its_neighbours_stay_whole(card):
    ending = "".join(filter(str.isdigit, card))[-4:]

    masked = mask(f"At 1766681495000 {card} 1766681495001, ref {UUID}.")

    assert masked == f"At 1766681495000 [card ending {ending}] 1766681495001, ref {UUID}."


@pytest.mark.parametrize(
    "text",
    [
        "4242 4242 4242 4241",
        "1111222233334444",
        "txn_4242424242424242",
        "ab4242424242424242cd",
        "item 4579334072, order #W5490111, $1,023.16",
        "2026-12-25T17:30:00+00:00",
        "Invoice 536488 of 2010-12-01 12:31",
        "Refund +25.50 USD",
        "act_cus_17897 192.168.100.200",
    ],
)
def test_ids_amounts_and_dates_stay_whole(text):
    assert redact_text(text) == text


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Mail a.b+c@example.co.uk now", "Mail [email] now"),
        ("IBAN GB82 WEST 1234 5698 7654 32 was used", "IBAN [iban] was used"),
        ("DE89370400440532013000.", "[iban]."),
        ("Call +44 20 7946 0958.", "Call [phone]."),
        ("Call (202) 555-0143 or 020 7946 0958", "Call [phone] or [phone]"),
        ("key sk_live_" + "a1" * 12, "key [secret]"),
        ("Authorization: Bearer " + "a1" * 12, "Authorization: Bearer [secret]"),
        ("smtp://user:pa55word@mail.example", "smtp://[secret]@mail.example"),
    ],
)
def test_contact_details_and_secrets_are_redacted(text, redacted):
    assert redact_text(text) == redacted


def test_declared_fields_are_redacted_at_any_depth_before_patterns():
    value = {"items": [{"name": "A sample name", "note": "a@example.com", "amount": 2550}]}

    assert redact(value, {"name"}) == {
        "items": [{"name": "[redacted]", "note": "[email]", "amount": 2550}]
    }


@pytest.mark.parametrize("number", [4242424242424242, 4242424242424242.0, -4242424242424242])
def test_a_card_sent_as_a_number_is_masked(number):
    assert "[card ending 4242]" in storable(number)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (r'"It is\n4242 4242 4242 4242\nthanks"', r'"It is\n[card ending 4242]\nthanks"'),
        (r"4242\u00a04242\u00a04242\u00a04242", "[card ending 4242]"),
        ("?q=card%204242424242424242", "?q=card%20[card ending 4242]"),
        ("?q=4242%204242%204242%204242&x", "?q=[card ending 4242]&x"),
        ("?q=4242+4242+4242+4242", "?q=[card ending 4242]"),
        ("100%4242424242424242", "100%[card ending 4242]"),
        (r"key:\nsk_live_" + "a1" * 12, r"key:\n[secret]"),
    ],
)
def test_an_escape_hides_neither_a_card_nor_a_secret(text, masked):
    assert mask(text) == masked


def test_an_excerpt_holds_no_part_of_a_card_wherever_it_is_cut():
    for lead in range(40):
        assert "0566" not in excerpt("x" * lead + " 4000 0566 5566 5556" * 100, 100).replace(
            " ", ""
        )
    assert excerpt("word " * 1000, 12) == "word word wo"


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(codec=None)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=10,
)


@seed(1)
@given(anything)
def test_anything_can_be_made_storable_and_canonical(value):
    assert is_storable(rfc8785.dumps(storable(value)).decode())
