import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.lifecycle.deciding import teamwork
from approvals.lifecycle.deciding.decisions import ask
from approvals.models import Action
from tests.console.oversight import past
from tests.console.review.reading import listed, signed_in, submit, text_of, url


def ids(*actions):
    return [action.id for action in actions]


def test_each_tab_holds_its_own_work(world, analyst):
    world.configure(
        '[[rules]]\nname = "Euros"\nwhen = "facts.currency == \'EUR\'"\nqueue = "europe"'
    )
    expiring = world.refund()
    world.pass_time(days=6, hours=1)
    euros, mine, asked, running = world.refund(currency="EUR"), *(world.refund() for _ in range(3))
    teamwork.claim(mine.id, by=world.analyst)
    ask(asked.id, by=world.analyst, digest=asked.digest, question="Why?")
    world.approve(running)
    paid = world.paid_refund()
    world.office.fault("execute", "500")
    unknown = world.paid_refund()
    for query, expected in {
        "": ids(expiring, euros, mine),
        "view=mine": ids(mine),
        "view=attention": ids(expiring, unknown),
        "view=asked": ids(asked),
        "view=running": ids(running),
        "view=done": ids(paid),
        "view=all&state=unknown": ids(unknown),
        "queue=europe": ids(euros),
    }.items():
        assert listed(analyst.get(f"/?{query}")) == expected, query
    page = text_of(analyst.get("/"))
    assert "Waiting 3 Mine 1 Needs attention 2 Asked 1 In progress 1 Done All" in page
    assert "3 actions €25.50 $51.00" in page


def test_totals_keep_reversible_writes_apart_from_refunds(world, analyst):
    refund, deal = (
        world.refund(),
        past.action(timezone.now(), "pending", 900000, effect="reversible"),
    )
    Action.objects.bulk_create([deal])
    for address in ("/", "/?view=all"):
        assert "$25.50 and $9,000.00 in reversible changes" in text_of(analyst.get(address))
    preview = submit(
        analyst, analyst.get("/"), "queue", decision="reject", action=ids(refund, deal)
    )
    assert "Total in USD $25.50 Reversible changes in USD $9,000.00" in text_of(preview)


def test_search_finds_an_action_by_whatever_a_person_has_to_hand(world, analyst):
    _, _, caller = world.add_agent("billing-bot")
    payment = world.payment(200000, "GBP", customer="cus_Ab1")
    paid = world.paid_refund(payment, 125000, "GBP", caller=caller)
    tagged = world.stage("tag_transaction", transaction_id=world.payment(), tag="needs_receipt")
    for text in (
        *(paid.id, f"https://console.example/actions/{paid.id}/?view=done", paid.reference),
        *(f"  {payment.upper()} ", "cus_Ab1", "Billing-Bot", "refund payment"),
        *("1250", "£1,250.00", "1.250,00 gbp", "> 1000"),
    ):
        assert listed(analyst.get("/", {"q": text})) == ids(paid), text
    assert listed(analyst.get("/", {"q": "receipt"})) == ids(tagged)
    assert listed(analyst.get("/", {"q": "today"})) == ids(tagged, paid)
    for text in ("$1250", "%", "' OR 1=1 --", "yesterday", "9" * 40, '"'):
        assert listed(analyst.get("/", {"q": text})) == [], text


def test_search_finds_a_finished_refund_by_either_id_of_its_payment(world, analyst):
    world.stripe.add_payment("ch_1", 10000, "USD", "cus_1", payment_intent="pi_1")
    paid = world.paid_refund("pi_1")
    for text in ("pi_1", "ch_1"):
        assert listed(analyst.get("/", {"q": text})) == ids(paid), text


@pytest.mark.parametrize("guest", [False, True])
def test_see_all_lists_no_one_whose_id_only_begins_the_same(world, analyst, guest):
    for id in ("1", "12"):
        world.office.add_payment(f"txn_{id}", 10000, "USD", customer=None if guest else f"cus_{id}")
    first, second, _ = (world.refund(payment) for payment in ("txn_1", "txn_1", "txn_12"))
    page = analyst.get(url(first)).content.decode()
    links = re.findall(r'href="([^"]+)">(?:See all|cus_1)<', page)
    assert len(links) == (1 if guest else 2)
    for link in links:
        assert listed(analyst.get(unescape(link))) == ids(second, first)


def test_amounts_are_compared_in_major_units_whatever_the_currency(world, analyst):
    yen, dollars = world.refund(None, 500, "JPY"), world.refund(None, 500)
    dinars = world.refund(None, 5005, "KWD")
    for amount, expected in {
        "500": ids(yen),
        "5": ids(dollars),
        "5.005 KWD": ids(dinars),
        "4.99 - 5.01": ids(dollars, dinars),
        "over 499.50": ids(yen),
        "<= $5": ids(dollars),
    }.items():
        assert listed(analyst.get("/", {"amount": amount})) == expected, amount


def test_a_filter_that_cannot_be_read_says_why_and_lists_nothing(world, analyst):
    world.refund()
    for query, why in (
        ({"amount": "1.500"}, "is ambiguous"),
        ({"since": "03/04/2026"}, "could be 3 April or 4 March"),
        ({"since": "today", "until": "yesterday"}, "This is before"),
        ({"state": "lost"}, "Select a valid choice"),
    ):
        page = analyst.get("/", query)
        assert why in text_of(page)
        assert listed(page) == []


def test_a_search_with_two_readings_offers_both(analyst):
    for text, both in {
        "1,500": "write 1500 or 1.50",
        "> $1,500": "write 1500 or 1.50",
        "03/04/2026": "write 2026-04-03 or 2026-03-04",
        "03/04": "write 3 Apr or 4 Mar",
    }.items():
        assert both in text_of(analyst.get("/", {"q": text})), text
    for text in ("cus_1", "1500", "¥1,500", "25/03"):
        assert 'class="error"' not in analyst.get("/", {"q": text}).content.decode(), text


def follow(client, page, direction):
    link = re.search(rf'rel="{direction}" href="([^"]+)"', page.content.decode())
    return link and client.get(f"/{unescape(link[1])}")


def test_paging_skips_nothing_and_queries_do_not_grow_with_rows(world, analyst):
    def queries(address):
        with CaptureQueriesContext(connection) as captured:
            assert analyst.get(address).status_code == 200
        return len(captured)

    def stage_more(count):
        for _ in range(count):
            actions.append(world.refund(world.payment(customer="cus_1")))
            teamwork.claim(actions[-1].id, by=world.senior)
            teamwork.add_note(actions[0].id, by=world.senior, text="Seen.")

    actions = []
    stage_more(2)
    addresses = ("/", "/?view=all", "/?q=cus_1", url(actions[0]))
    queries("/")
    few = [queries(address) for address in addresses]
    stage_more(51)
    assert [queries(address) for address in addresses] == few

    first = analyst.get("/?agent=support-bot")
    world.reject(actions[0])
    second = follow(analyst, first, "next")
    assert listed(first) + listed(second) == ids(*actions)
    assert follow(analyst, second, "next") is None
    assert listed(follow(analyst, second, "prev")) == ids(*actions[1:50])
    assert analyst.get("/?after=nonsense").status_code == 400


def test_an_empty_install_points_its_admin_to_the_guide(world, analyst):
    assert "Set up Secondkey" in text_of(signed_in(world.admin).get("/"))
    assert "Set up Secondkey" not in text_of(analyst.get("/"))


def test_going_back_from_an_action_returns_to_its_page(world, analyst):
    def go(page, pattern):
        return analyst.get(unescape(re.search(pattern, page.text)[1]))

    *_, last = past.backlog(51)
    second = follow(analyst, analyst.get("/"), "next")
    opened = go(second, rf'href="({url(last)}[^"]*)"')
    assert listed(go(opened, r'href="([^"]+)" data-key="u"')) == ids(last)
    assert len(listed(go(second, r'href="([^"]+)">All<'))) == 50


def test_a_page_that_has_emptied_does_not_say_that_nothing_is_waiting(world, analyst):
    *others, last = past.backlog(51)
    first = analyst.get("/")
    Action.objects.filter(pk=last.pk).update(state="rejected")
    assert listed(follow(analyst, first, "next")) == ids(*others)
