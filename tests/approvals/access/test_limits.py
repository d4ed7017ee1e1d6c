import pytest

from approvals.access.limits import is_higher, parse_limit, typed_form
from approvals.values.errors import Invalid


@pytest.mark.parametrize(
    ("typed", "limit"),
    [
        ("", {}),
        ("USD 500", {"USD": 50000}),
        (" 500 usd ", {"USD": 50000}),
        ("usd500,eur450", {"USD": 50000, "EUR": 45000}),
        ("$1,250.00; €1.250,50\r\n£20", {"USD": 125000, "EUR": 125050, "GBP": 2000}),
        ("JPY 75,000, IDR 150000,", {"JPY": 75000, "IDR": 15000000}),
        ("KWD 1.250", {"KWD": 1250}),
        ("CAD $5", {"CAD": 500}),
        ("USD\u00a01\u202f000", {"USD": 100000}),
        ("USD 0", {"USD": 0}),
    ],
)
def test_a_limit_is_read_as_people_type_it(typed, limit):
    assert parse_limit(typed) == limit
    assert parse_limit(typed_form(limit)) == limit


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("500", "one currency"),
        ("USD 500 EUR 400", "one currency"),
        ("USD 1,000", "ambiguous"),
        ("USD 5, usd 6", "twice"),
        ("USD -5", "not an amount"),
        ("XYZ 5", "ISO 4217"),
        ("JPY 5.5", "decimals"),
        ("€5 USD", "not an amount"),
        ("USD 1, " * 1000, "at most"),
    ],
)
def test_an_unclear_limit_is_refused_with_the_reason(typed, why):
    with pytest.raises(Invalid, match=why):
        parse_limit(typed)


@pytest.mark.parametrize(
    ("new", "old", "higher"),
    [
        (None, None, False),
        ({"USD": 9}, None, False),
        (None, {"USD": 9}, True),
        ({"USD": 9}, {"USD": 9, "EUR": 1}, False),
        ({"USD": 10}, {"USD": 9}, True),
        ({"USD": 1, "EUR": 1}, {"USD": 9}, True),
    ],
)
def test_a_limit_is_higher_if_it_allows_anything_new(new, old, higher):
    assert is_higher(new, old) is higher
