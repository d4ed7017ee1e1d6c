import re

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from approvals.values.durations import parse_duration
from approvals.values.money import MAX_MINOR_UNITS, Money


@pytest.mark.parametrize(
    ("amount", "currency", "words"),
    [
        (2550, "GBP", "£25.50"),
        (500, "JPY", "¥500"),
        (15000000, "IDR", "IDR 150,000.00"),
        (1250, "KWD", "KWD 1.250"),
        (1250, "IQD", "IQD 1.250"),
        (1, "CAD", "CA$0.01"),
    ],
)
def test_money_is_shown_with_iso_4217s_digits(amount, currency, words):
    assert str(Money.of(amount, currency)) == words


@pytest.mark.parametrize(
    ("typed", "currency", "amount"),
    [
        ("25.5", "USD", 2550),
        (" 25,50 ", "EUR", 2550),
        ("€1.234,56", "EUR", 123456),
        ("usd 1,234.56", "USD", 123456),
        ("1\u202f234,56", "EUR", 123456),
        ("1'234.50", "CHF", 123450),
        ("1,23,456.00", "INR", 12345600),
        ("1.500.000", "IDR", 150000000),
        ("75,000", "JPY", 75000),
        ("1.250", "KWD", 1250),
        (".5", "USD", 50),
    ],
)
def test_amounts_are_read_as_people_type_them(typed, currency, amount):
    assert Money.parse(typed, currency).amount == amount


@pytest.mark.parametrize(
    ("typed", "currency", "why"),
    [
        ("150.000", "IDR", "ambiguous"),
        ("1,500", "USD", "ambiguous"),
        ("1,250", "KWD", "ambiguous"),
        ("1.5", "JPY", "too many decimals"),
        ("-5", "USD", "not an amount"),
        ("1e3", "USD", "not an amount"),
        ("£5", "USD", "not an amount"),
        ("", "USD", "not an amount"),
        ("9" * 15, "USD", "larger than"),
        ("5", "XAU", "not an ISO 4217"),
    ],
)
def test_a_doubtful_amount_is_refused_with_the_reason(typed, currency, why):
    with pytest.raises(ValueError, match=why):
        Money.parse(typed, currency)


@pytest.mark.parametrize("currency", ["USD", "JPY", "KWD", "CLF"])
@pytest.mark.parametrize("typed", ["30.001,5,", "30,001", "30.001", "1,500", "999.999", "ten"])
def test_every_amount_that_is_advised_is_accepted(typed, currency):
    try:
        Money.parse(typed, currency)
    except ValueError as error:
        for advised in re.split("write (?:it like )?", str(error))[1].split(" or "):
            assert Money.parse(advised, currency).amount


def test_an_amount_with_a_digit_too_many_is_not_advised_again():
    with pytest.raises(ValueError, match=r"write 30001 or 30\.00$"):
        Money.parse("30.001", "USD")


@seed(1)
@given(st.integers(0, MAX_MINOR_UNITS), st.sampled_from(["USD", "JPY", "IDR", "KWD", "BRL"]))
def test_what_is_shown_reads_back_the_same(amount, currency):
    money = Money.of(amount, currency)
    assert Money.parse(str(money), currency) == money


@pytest.mark.parametrize(
    ("text", "seconds"), [("20s", 20), (" 24H ", 86400), ("1h 30m", 5400), ("2 days", 172800)]
)
def test_lengths_of_time_are_read_as_people_write_them(text, seconds):
    assert parse_duration(text).total_seconds() == seconds


@pytest.mark.parametrize("text", ["20", 20, "0s", "-1h", "1 fortnight", "99999d", ""])
def test_a_length_of_time_needs_a_unit_and_a_sane_size(text):
    with pytest.raises(ValueError, match=r"length of time|more than zero"):
        parse_duration(text)
