"""The conversation on an action's page, and the version that a decision names."""

import re
from datetime import date
from html import unescape

import pytest

from approvals.agents.reads import ask_connector, read
from approvals.compliance.erasure import request_erasure
from approvals.config.active import active
from approvals.models import Event
from approvals.values.money import Money
from console.views.review.conversation import spellings
from console.views.review.conversation.mentions import Mention
from console.views.review.conversation.turns import MAX_MARKS, turns_of
from tests.console.review.bookings import TOOL, facts_are
from tests.console.review.reading import signed_in, submit, text_of, url
from tests.console.review.threads import THREAD, refund_in, say, write


def marks_in(html):
    return re.findall(r"<mark>(.*?)</mark>", html)


def part(page, attribute):
    found = re.search(rf"(?s){attribute}>(.*?)</p>", page.content.decode())
    return " ".join(unescape(re.sub(r"<[^>]+>", "", found[1])).split()) if found else ""


@pytest.fixture
def stay(world):
    world.configure(TOOL.format(declared='formats.promotion = "words"'))
    world.grant("change_stay")
    facts_are(world, deposit=1, cards={"card_771": "Visa"})
    return lambda **arguments: write(world, "change_stay", arguments)


@pytest.mark.parametrize(
    ("pattern", "found", "not_found"),
    [
        (spellings.token("AB12"), "AB12|ab12|订单:AB12", "AB123|xAB12|AB12_3|AB12é"),
        (spellings.token("A-1"), "A-1", "A-1-2|9-A-1"),
        (spellings.phrase("one_way"), "one way|One-way", "someone way"),
        (spellings.phrase("SEA"), "SEA", "sea|SEAT"),
        (spellings.number(12), "12", "112|12.5|12:30|2024-12-01|12%"),
        (spellings.day(date(2031, 5, 2)), "2031-05-02|May 2nd|2 May 2031", "May 20|May 2, 2030"),
        (
            spellings.amount(Money.of(125050, "USD")),
            "$1,250.50|1250.5|1.250,50|US$ 1250.50|1250.50 USD",
            "125050|$1,250|€1,250.50|1250.50 €|11250.50|1250.55",
        ),
        (spellings.amount(Money.of(25000, "USD")), "$250|250.00", "250.50|1,250|250,000|2500"),
        (spellings.amount(Money.of(500, "USD")), "$5|5 USD|$5.00", "5|$50|$5.25"),
        (spellings.amount(Money.of(5000, "JPY")), "¥5,000|5000", "¥50|$5,000"),
    ],
)
def test_a_value_is_found_whole_and_as_people_write_it(pattern, found, not_found):
    def marked(text):
        (turn,) = turns_of([{"role": "user", "text": f"So {text}."}], [Mention("", pattern)])
        return marks_in(turn.html)

    for text in found.split("|"):
        assert marked(text) == [text.rpartition(":")[2]]
    for text in not_found.split("|"):
        assert marked(text) == [], text


def test_of_too_many_highlights_the_last_are_kept():
    messages = [{"role": "user", "text": "AB12 " * MAX_MARKS}] * 2
    turns = turns_of(messages, [Mention("AB12", spellings.token("AB12"))])
    assert [turn.marks for turn in turns] == [0, MAX_MARKS]


def test_the_page_shows_it_as_text_with_the_arguments_marked(world, analyst):
    action = refund_in(world)
    say(world, f"user: <b>Refund</b> $25.50 of {action.target}\u202e, not 2550.", "assistant: Done")
    page = analyst.get(url(action))

    assert "Supplied by the application" in text_of(page)
    assert "<b>Refund</b>" in text_of(page)
    assert "\u202e" not in text_of(page)
    assert marks_in(page.content.decode()) == ["$25.50", action.target, "Highlights"]


@pytest.mark.parametrize(
    ("role", "text", "html"),
    [
        ("assistant", "**Id: AB12** <i>", "<strong>Id: <mark>AB12</mark></strong> &lt;i&gt;"),
        ("assistant", "**** **** 4242, 2**3**4", "**** **** 4242, 2**3**4"),
        ("user", "**Now**", "**Now**"),
    ],
)
def test_only_the_agents_bold_is_drawn(role, text, html):
    (turn,) = turns_of([{"role": role, "text": text}], [Mention("AB12", spellings.token("AB12"))])
    assert turn.html == html


def test_a_card_number_is_masked_on_both_pages_and_erasure_clears_both(world, analyst):
    action = refund_in(world)
    say(world, "user: I am Ines Varga, and my card is 4242 4242 4242 4242.")
    pages = [url(action), url(action, "thread/")]
    for text in (text_of(analyst.get(page)) for page in pages):
        assert "Ines Varga" in text
        assert "4242 4242" not in text

    world.reject(action)
    request_erasure(action.customer_id, by=world.compliance.actor)
    for reply in (analyst.get(page, follow=True) for page in pages):
        assert reply.status_code == 200
        assert "Ines Varga" not in reply.content.decode()
        assert THREAD not in reply.content.decode()


def test_an_id_with_no_source_is_pointed_out_whatever_its_field_is_called(world, analyst, stay):
    looked_up = world.payment(customer="cus_1")
    anothers = world.payment(customer="cus_2")
    for id in (looked_up, anothers):
        arguments = {"transaction_id": id}
        read(active(), world.caller, "lookup_transaction", arguments, source=ask_connector)
    action = stay(
        a="RM401", b="card_771", c=looked_up, d="RM999", e="RM40", f=anothers, g="RM402",
        guest_id="Smith", day="2031-03-02", promotion="spring_25",
    )  # fmt: skip
    say(world, "user: Rooms RM401 and RM402 please.", "assistant: I will book RM999.")
    page = analyst.get(url(action))

    assert part(page, "data-unsourced").startswith(f"No source for RM40; {anothers}. Not in")
    assert part(page, "data-sourced") == (
        f"Found: RM401, RM402 from the user; card_771 in the facts; {looked_up} in the agent's "
        "reads; RM999 only in the agent's own turns."
    )


def test_with_no_transcript_the_page_says_that_there_was_none_to_look_in(analyst, stay):
    page = analyst.get(url(stay(room="RM401")))
    assert part(page, "data-unsourced").endswith("RM401. There is no conversation to look in.")
    assert "There is no transcript." in text_of(page)


def test_an_open_page_is_told_when_the_transcript_changes(world, analyst):
    action = refund_in(world)
    say(world, "user: Refund it.")
    asked = {"version": analyst.get(url(action)).context["version"], "opened_with": "1"}
    assert "Refund it." not in text_of(analyst.get(url(action, "live/"), asked))

    say(world, "user: Refund it.", "user: No, wait.")
    update = text_of(analyst.get(url(action, "live/"), asked))
    assert "The conversation has changed since you opened this page." in update
    assert "No, wait." in update


@pytest.mark.parametrize(
    ("decision", "event"), [("approve", "action.approval_given"), ("reject", "action.rejected")]
)
def test_a_decision_names_the_version_that_was_shown_until_and_after_erasure(
    world, analyst, decision, event
):
    action, compliance = refund_in(world), signed_in(world.compliance)
    shown = say(world, "user: Refund it.")
    page = analyst.get(url(action))
    say(world, "user: Something else.")
    submit(analyst, page, "decide", decision=decision, reason="Read it.")
    world.run(action)

    named = Event.objects.get(type=event).detail["transcript"]
    assert named == {"id": shown.id, "version": 1, "digest": shown.digest}
    story = text_of(compliance.get(f"/audit/actions/{action.id}/"))
    assert "Refund it." in story
    assert "Something else." not in story
    assert "analyst decided on version 1." in text_of(analyst.get(url(action)))

    request_erasure(action.customer_id, by=world.compliance.actor)
    story = text_of(compliance.get(f"/audit/actions/{action.id}/"))
    assert "Version 1 Supplied by the application It has been erased." in story
    assert "The transcript has been erased." in text_of(analyst.get(url(action)))
