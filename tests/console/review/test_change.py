"""What a write changes, its checks and its guidance, as the page shows them."""

import csv
import io
import random

import pytest

from approvals.audit.working_rows import compare_actions
from approvals.compliance.erasure import request_erasure
from approvals.config.loading import ConfigError
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.models.outbox import Delivery
from approvals.outbox.notifications import compose
from approvals.values.actors import SHELL
from console.views.review.showing.differences import ABSENT, MAX_ALIGNED_ITEMS, aligned, paired
from tests.approvals.audit.logs import exported
from tests.console.review.bookings import NEW_NIGHTS, NIGHTS, TOOL, change_stay, facts_are
from tests.console.review.reading import decide, signed_in, text_of, url

IN_HOUSE = {"status": "in_house"}


def test_rows_are_matched_by_their_key_and_marked_in_words(world, analyst):
    page = text_of(analyst.get(url(change_stay(world, board="half_board", nights=NEW_NIGHTS))))
    assert "Before After Meals Room only Half board" in page
    assert "Nights 1 added, 1 removed, 1 changed Show 2 unchanged rows" in page
    assert "Removed Date 1 Mar 2031 Room Garden Rate €90.50" in page
    assert "Changed Date 4 Mar 2031 Room was Garden becomes Tower" in page
    assert "Added Date 5 Mar 2031 Room Tower" in page
    assert "Nights Shown with the change" in page


@pytest.mark.parametrize(
    ("nights", "told"),
    [
        ([{"date": n["date"], "room": n["room"]} for n in NIGHTS], "Nights No change"),
        ([{"date": n["date"], "room": n["room"]} for n in NIGHTS[::-1]], "The order changes."),
        ([{"date": n["date"]} for n in NIGHTS], "was Garden becomes Not given"),
        ([night | {"breakfast": 1} for night in NIGHTS], "Breakfast was Yes becomes 1"),
        ([night | {"rate": "90.50"} for night in NIGHTS], 'was 90.5 becomes "90.50"'),
        ([*NIGHTS, NIGHTS[0]], "Nights 1 added"),
        ([], "The new list is empty."),
        (None, "None (clears it)"),
    ],
)
def test_no_difference_in_a_list_goes_untold(world, analyst, nights, told):
    assert told in text_of(analyst.get(url(change_stay(world, nights=nights))))


def test_long_text_is_compared_by_line_and_stays_text(world, analyst):
    lines = [f"Line {number}" for number in range(40)]
    new = "\r\n".join([*lines[:20], "<b>Pay\u202e</b>", *lines[21:]])
    page = analyst.get(url(change_stay(world, booking={"notes": "\n".join(lines)}, notes=new)))
    for told in ("1 line added, 1 removed", "18 unchanged lines", "The line endings differ"):
        assert told in text_of(page)
    assert "Removed: Line 20 Added: <b>Pay U+202E </b>" in text_of(page)


def test_with_no_declarations_every_argument_is_on_the_page(world, analyst):
    deep = {"a": {"b": {"c": {"d": {"e": {"f": {"g": {"h": {"i": {"j": "bottom"}}}}}}}}}}
    guests = [{"name": f"guest-{number}", f"odd{number}": None} for number in range(70)]
    page = analyst.get(url(change_stay(world, "", nights=NEW_NIGHTS, guests=guests, deep=deep)))
    assert '<th scope="col">Room</th>' in page.content.decode()
    for told in ("2031-03-05", "Name guest-69 Odd69 None (clears it)", "bottom"):
        assert told in text_of(page)


def test_a_value_that_does_not_fit_its_format_is_shown_as_sent(world, analyst):
    money = '{ format = "money", unit = "major", fixed_currency = "EUR" }'
    declared = f'formats = {{ links = "link", days = "date", "fees.*" = {money} }}'
    links = ["https://a.example/x", "javascript:alert(1)", "https://a.example@b.example/"]
    fees = {"a": 1.005, "b": "-2.5"}
    page = analyst.get(url(change_stay(world, declared, links=links, days="2031-02-30", fees=fees)))
    assert [f'href="{link}"' in page.content.decode() for link in links] == [True, False, False]
    assert "Days 2031-02-30" in text_of(page)
    assert "A 1.005 B -€2.50" in text_of(page)


def test_a_bulky_fact_says_which_of_its_fields_changed(world, analyst):
    action = change_stay(world, board="half_board")
    facts_are(world, IN_HOUSE)
    refresh_facts(action.id)
    assert "Changed since staging At staging Booking Status booked" in text_of(
        analyst.get(url(action))
    )


def test_a_check_is_always_named_and_its_sentence_told_only_on_failure(world, analyst):
    passing = text_of(analyst.get(url(change_stay(world, facts={"deposit": 5}))))
    assert "Passed: Not yet checked in Passed: Deposit paid" in passing
    assert "has checked in" not in passing
    assert "Guidance Ask for the new total . <i>Always.</i>" in passing

    action = change_stay(world, booking=IN_HOUSE, board="half_board")
    page = text_of(analyst.get(url(action)))
    assert "Failed Not yet checked in The guest has checked in." in page
    assert "Not checkable Deposit paid There is no “deposit” to read" in page
    assert "No deposit was paid" not in page
    queue = text_of(analyst.get("/"))
    assert "Check failed: Not yet checked in Not checkable: Deposit paid" in queue
    assert "Check failed: Not yet checked in" in compose([Delivery(event="new", action=action)])[1]
    assert decide(analyst, action, "approve").status_code == 422
    assert decide(analyst, action, "approve", reason="The desk agreed.").status_code == 302


def test_checks_outlive_an_erasure_without_their_causes(world):
    action = world.reject(change_stay(world, booking=IN_HOUSE))
    auditor, story = signed_in(world.compliance), f"/audit/actions/{action.id}/"
    assert "Not checkable: Deposit paid There is no" in text_of(auditor.get(story))
    request_erasure("cus_1", by=SHELL)
    assert world.fresh(action).checks[1] == {"name": "Deposit paid", "result": "not_checkable"}
    assert compare_actions() == 1
    assert "Failed: Not yet checked in" in text_of(auditor.get(story))
    assert "There is no" not in text_of(auditor.get(story)) + text_of(auditor.get(url(action)))
    (row,) = csv.DictReader(io.TextIOWrapper(exported("csv", kind="register"), "utf-8-sig"))
    assert row["checks"] == "Not yet checked in: failed\nDeposit paid: not_checkable"


@pytest.mark.parametrize(
    ("declared", "problem"),
    [
        ('replaces.bored = "booking.board"', "replaces.bored: there is no such argument"),
        ('formats.board = "colour"', "formats.board: must be one of money, time, date"),
        ('formats.a = { format = "money", fixed_currency = "XYZ" }', "not an ISO 4217 currency"),
    ],
)
def test_a_wrong_declaration_is_refused_by_name(world, declared, problem):
    with pytest.raises(ConfigError, match=problem):
        world.configure(TOOL.format(declared=declared))


def test_a_comparison_loses_nothing_of_either_side():
    chance = random.Random(1)
    sizes = [*(chance.randrange(12) for _ in range(300)), MAX_ALIGNED_ITEMS + 50]
    for size in sizes:
        old, new = (chance.choices("abcd", k=size + chance.randrange(3)) for _ in range(2))
        runs, is_exact = aligned(old, new)
        assert is_exact == (size < MAX_ALIGNED_ITEMS)
        assert [item for run in runs for item in run.before] == old
        assert [item for run in runs for item in run.after] == new
        assert all(run.before == run.after for run in runs if run.is_same)
        pairs, _ = paired(old, new, str)
        assert [pair.after for pair in pairs if pair.after is not ABSENT] == new
        assert sorted(pair.before for pair in pairs if pair.before is not ABSENT) == sorted(old)
