import re
from decimal import Decimal

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from console.typed import amount_filter, parse_amount, parse_end, parse_period
from tests.console.review.reading import signed_in, text_of


@pytest.mark.parametrize(
    ("text", "major", "currency"),
    [
        ("25.5", "25.50", ""),
        (" £25,50\u200b", "25.50", "GBP"),
        ("1\u202f250,00 €", "1250", "EUR"),
        ("usd1,250.00", "1250", "USD"),
        ("$25 cad", "25", "CAD"),
        ("¥1,500", "1500", "JPY"),
        ("\uff12\uff15", "25", ""),
    ],
)
def test_amounts_are_read_as_people_type_them(text, major, currency):
    assert parse_amount(text) == (Decimal(major), currency)


@pytest.mark.parametrize("text", ["1,500", "150.000 IDR", "25 dollars", "-5", "", "9 - 3", "1e9"])
def test_an_unclear_amount_is_refused(text):
    with pytest.raises(ValueError, match=r"ambiguous|not a|backwards"):
        amount_filter(text)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("Today", "2026-03-31T00:00-04:00", "2026-04-01T00:00-04:00"),
        ("8 mar", "2026-03-08T00:00-05:00", "2026-03-09T00:00-04:00"),
        ("25/12/2025", "2025-12-25T00:00-05:00", "2025-12-26T00:00-05:00"),
        ("December 25th", "2025-12-25T00:00-05:00", "2025-12-26T00:00-05:00"),
        ("25/03", "2026-03-25T00:00-04:00", "2026-03-26T00:00-04:00"),
        ("03/25", "2026-03-25T00:00-04:00", "2026-03-26T00:00-04:00"),
        ("29 Feb", "2024-02-29T00:00-05:00", "2024-03-01T00:00-05:00"),
        ("25 Dec 14:30 +0100", "2025-12-25T14:30+01:00", "2025-12-25T14:31+01:00"),
        ("Feb 2026", "2026-02-01T00:00-05:00", "2026-03-01T00:00-05:00"),
        ("2026-03-04", "2026-03-04T00:00-05:00", "2026-03-05T00:00-05:00"),
        ("2026-03-04 14:30", "2026-03-04T14:30-05:00", "2026-03-04T14:31-05:00"),
        ("2026-03-04T14:30Z", "2026-03-04T14:30+00:00", "2026-03-04T14:31+00:00"),
        ("4 Mar 2026 14:30 UTC+2", "2026-03-04T14:30+02:00", "2026-03-04T14:31+02:00"),
        ("2 days ago", "2026-03-30T03:30+00:00", "2026-03-30T03:30+00:00"),
    ],
)
@time_machine.travel("2026-04-01T03:30:00+00:00", tick=False)
def test_dates_are_read_in_the_persons_zone(text, start, end):
    with timezone.override("America/New_York"):
        period = parse_period(text)
    assert [moment.isoformat(timespec="minutes") for moment in period] == [start, end]


@pytest.mark.parametrize("text", ["03/04/2026", "30 Feb", "12", "soon", "1 Mar 9:00 EST", "0001"])
def test_an_unclear_date_is_refused(text):
    with pytest.raises(ValueError, match=r"could be|not a date|time zone"):
        parse_period(text)


@pytest.mark.parametrize(
    "text", ["31 Mar 14.30", "1-15 Mar 2026", "1-31 Mar", "15-20 Mar", "26-03-31", "Mar 32"]
)
def test_a_spare_number_is_not_taken_for_the_year(text):
    with pytest.raises(ValueError, match="not a date"):
        parse_period(text)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123456789 .,:/+-TZ<>$dwMarFeb", max_size=24) | st.text(max_size=12))
def test_no_text_raises_anything_but_a_message(text):
    for parser in (amount_filter, parse_period, lambda end: parse_end(end, parse_period(text))):
        try:
            assert parser(text)
        except ValueError as error:
            assert str(error)  # noqa: PT017


@pytest.mark.parametrize("text", ["monday", "Thu", "Monday 2026"])
def test_a_weekday_is_not_taken_for_a_year(text):
    with pytest.raises(ValueError, match="not a date"):
        parse_period(text)


@pytest.mark.parametrize(
    ("since", "until", "end"),
    [
        ("1 Dec", "31 Dec", "2027-01-01"),
        ("Dec", "Dec", "2027-01-01"),
        ("20 Dec", "5 Jan", "2027-01-06"),
        ("1 Mar 2024", "31 Mar", "2024-04-01"),
        ("1 Feb 2024", "29 Feb", "2024-03-01"),
        ("2026-12-25 09:00", "25 Dec", "2026-12-26"),
        ("", "25 Dec", "2026-12-26"),
        ("", "31 Dec 2025", "2026-01-01"),
    ],
)
@time_machine.travel("2026-12-25T12:00:00+00:00", tick=False)
def test_an_end_with_no_year_is_the_first_from_the_start_on(since, until, end):
    assert f"{parse_end(until, parse_period(since) if since else None).end:%Y-%m-%d}" == end


@time_machine.travel("2026-12-25T12:00:00+00:00", tick=False)
def test_an_end_alone_that_is_still_to_come_needs_its_year():
    with pytest.raises(ValueError, match="2025 or 2026"):
        parse_end("31 Dec", None)


@pytest.mark.parametrize(
    ("address", "since", "until"),
    [
        ("/", "since", "until"),
        ("/audit/", "since", "until"),
        ("/audit/controls/", "since", "until"),
        ("/insights/", "first", "last"),
        ("/audit/access/", "", "at"),
    ],
)
@time_machine.travel("2026-12-25T12:00:00+00:00")
def test_every_page_reads_an_end_in_the_same_way(world, address, since, until):
    client = signed_in(world.compliance)
    assert "2025 or 2026" in text_of(client.get(address, {until: "31 Dec"}))
    if since:
        page = client.get(address, {since: "1 Dec", until: "31 Dec"})
        assert page.status_code == 200
        assert "is before" not in text_of(page)


@time_machine.travel("2026-12-25T12:00:00+00:00")
def test_every_command_reads_an_end_in_the_same_way(world):
    for command in ("audit controls --until", "audit access --at", "reconcile --until"):
        with pytest.raises(CommandError, match="2025 or 2026"):
            call_command(*command.split(), "31 Dec")
    for command in ("audit controls", "reconcile"):
        call_command(*command.split(), "--since", "1 Dec", "--until", "31 Dec")


@time_machine.travel("2026-01-10T12:00:00+00:00", tick=False)
def test_every_date_that_is_advised_is_accepted():
    def advice(text):
        with pytest.raises(ValueError, match=r"write|such as") as refusal:
            parse_end(text, None)
        return re.split("write (?:it like )?|such as ", str(refusal.value))[1].split(" or ")

    for text in ("soon", "31 Mar 14.30", "03/04/2026", "03/04/26"):
        assert all(parse_end(advised, None) for advised in advice(text))
    assert all(parse_period(advised) for advised in advice("03/04"))
    assert all(parse_end(f"29 Feb {year}", None) for year in advice("29 Feb"))
