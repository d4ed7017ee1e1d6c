import csv
import html
import io
import re
from datetime import UTC, datetime
from uuid import uuid4

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from approvals.audit.exports import stored
from approvals.audit.live import check_log
from approvals.audit.record import record
from approvals.audit.sealing import latest_checkpoint
from approvals.compliance.erasure import request_erasure
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.undoing import undo
from approvals.models import Event
from approvals.models.audit import Erasure, Export
from approvals.values.actors import SHELL
from console.views.audit import reports, story
from tests.approvals.audit.logs import as_superuser, verdict_on, write_events

HOSTILE = '<img src=x onerror="alert(1)">\u202e'


@pytest.fixture
def client(client, world):
    client.force_login(world.compliance)
    return client


def page(client, route, *arguments, status=200, **query):
    response = client.get(reverse(f"audit:{route}", args=arguments), query)
    assert response.status_code == status
    return response.text


def export(client, what, **fields):
    return client.post(reverse("audit:exports"), {"what": what, **fields})


@pytest.mark.parametrize("role", ["analyst", "senior", "admin"])
def test_only_compliance_reads_exports_and_erases(client, world, role):
    action = world.paid_refund()
    client.force_login(getattr(world, role))
    for route in ("explorer", "exports", "export_list", "controls", "access", "erasure"):
        page(client, route, status=403)
    for route, argument in (("story", action.id), ("event", 1), ("download", uuid4())):
        page(client, route, argument, status=403)
    assert export(client, "events.csv").status_code == 403
    fields = {"customer": action.customer_id, "again": action.customer_id}
    assert client.post(reverse("audit:erasure"), fields).status_code == 403
    page(client, "integrity", status=200 if role == "admin" else 403)


def test_the_screen_and_the_export_agree_on_the_months_last_half_hour(client):
    for day, hour in ((1, 4), (1, 5)):
        with time_machine.travel(datetime(2026, 2, day, hour, 30, tzinfo=UTC), tick=False):
            record("test.late", actor=SHELL)
    client.cookies["zone"] = "America/New_York"
    january = {"since": "Jan 2026", "until": "31 January 2026"}
    shown = page(client, "explorer", **january)
    assert re.findall(r">([^<>]*)</time>", shown) == ["31 Jan 2026, 23:30:00 -05:00"]
    text = export(client, "events.csv", **january).getvalue().decode("utf-8-sig")
    times = [row["time"] for row in csv.DictReader(io.StringIO(text))]
    assert times == ["2026-01-31T23:30:00.000000-05:00"]


@pytest.mark.parametrize(
    ("route", "query", "message"),
    [
        ("explorer", {"since": "03/04/2026"}, "could be 3 April or 4 March"),
        ("explorer", {"since": "2026-05-01", "until": "2026-04-01"}, "comes before the start"),
        ("explorer", {"actor": "x" * 400}, "at most 300 characters"),
        ("explorer", {"customer": "a\x00"}, "invisible character"),
        ("controls", {"until": "soon"}, "is not a date"),
        ("controls", {"since": "2999-01-01"}, "in the past"),
        ("controls", {"since": "2999-01-01", "until": "2999-02-01"}, "in the past"),
        ("access", {"at": "never"}, "is not a date"),
    ],
)
def test_bad_input_says_what_is_wrong(client, route, query, message):
    assert message in page(client, route, status=400, **query)


def test_what_does_not_exist_is_not_found(client):
    for route, argument in (("story", "act_none"), ("event", 10**30), ("download", uuid4())):
        page(client, route, argument, status=404)
    assert "No event matches" in page(client, "explorer", type="no.such")


def test_paging_reaches_every_event_in_a_fixed_number_of_queries(client):
    write_events(120)
    seen, query, costs = [], "?type=test", set()
    while query:
        with CaptureQueriesContext(connection) as queries:
            response = client.get(reverse("audit:explorer") + query)
        costs.add(len(queries))
        seen += [event.detail["number"] for event in response.context["page"].rows]
        query = response.context["page"].next_url
    assert seen == list(reversed(range(120)))
    assert max(costs) < 25


def test_the_story_tells_what_was_asked_seen_sent_and_answered(client, world):
    payment = world.payment(method="Visa 4242")
    world.paid_refund(payment)
    action = world.refund(payment, summary="Second parcel broken.")
    action = world.run(world.approve(action, reason="Two parcels."))
    sections = re.split("<h2>", page(client, "story", action.id))[1:6]
    expected = [
        ["support-bot", "$25.50", "Second parcel broken."],
        ["Version 1", "Possible duplicate"],
        ["analyst approved it", "Two parcels.", "has already gone through", "Visa 4242"],
        ["sent to office", "$25.50", action.id],
        [action.reference],
    ]
    for section, texts in zip(sections, expected, strict=True):
        assert [text for text in texts if text not in section] == []


def test_a_story_links_to_its_replacement_or_its_undo_and_back(client, world):
    lowered = world.refund()
    replacement = amend(lowered.id, by=world.analyst, digest=lowered.digest, amount=100)
    tagged = world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="odd"))
    undone = undo(tagged.id, by=world.analyst)
    for pair in ((lowered, replacement), (tagged, undone)):
        for one, other in (pair, pair[::-1]):
            link = reverse("audit:story", args=[other.id])
            assert f'href="{link}"' in page(client, "story", one.id)


def test_a_long_story_drops_only_repeats(client, world, monkeypatch):
    monkeypatch.setattr(story, "MAX_EVENTS", 8)
    payment = world.payment()
    for _ in range(10):
        action = world.refund(payment, key="same")
    action = world.run(world.approve(action))
    shown = page(client, "story", action.id)
    assert "repeats are left out" in shown
    assert action.reference in shown


def test_hostile_text_stays_text_on_every_page_and_is_gone_after_an_erasure(client, world):
    action = world.reject(world.refund(summary=HOSTILE), reason=HOSTILE)

    def pages():
        events = Event.objects.values_list("id", flat=True)
        return "".join(
            [page(client, "story", action.id), page(client, "explorer")]
            + [page(client, "event", id) for id in events]
        )

    before = pages()
    assert "&lt;img src=x" in before
    assert "<img src=x" not in before
    assert "\u202e" not in before
    request_erasure(action.customer_id, by=SHELL)
    assert "img src=x" not in pages()


def test_a_small_export_downloads_at_once(client, world):
    action = world.paid_refund()
    kept = latest_checkpoint().note
    pasted = kept.replace("\n", "\r\n")
    response = export(client, "events.bundle", action=action.id, checkpoint=pasted)
    assert re.fullmatch(
        r'attachment; filename="secondkey-.*\.zip"', response["Content-Disposition"]
    )
    assert "no-store" in response["Cache-Control"]
    assert verdict_on(io.BytesIO(response.getvalue()), since=kept).events == 6
    assert "Paste all of it" in export(client, "events.bundle", checkpoint=kept[:30]).text
    assert export(client, "register.bundle").status_code == 400


def test_a_large_export_goes_to_a_worker(client, monkeypatch):
    monkeypatch.setattr(stored, "AT_ONCE", 3)
    assert export(client, "events.csv", since="7 days ago").url == reverse("audit:exports")
    assert "Waiting for a worker" in page(client, "exports")
    stored.run_next_export()
    url = reverse("audit:download", args=[Export.objects.get().id])
    assert url in page(client, "export_list")
    response = client.get(url)
    content = response.getvalue()
    assert int(response["Content-Length"]) == len(content)
    assert b"person.created" in content


def test_the_controls_report_lists_exceptions_and_refuses_too_long_a_period(
    client, world, monkeypatch
):
    action = world.paid_refund()
    assert "No exceptions" in page(client, "controls")
    as_superuser("DELETE FROM approvals_event WHERE type = 'action.approval_given'")
    shown = page(client, "controls")
    assert action.id in shown
    assert "0 of 1 needed" in shown
    monkeypatch.setattr(reports, "MAX_DEPARTURES", 1)
    assert "too many actions" in page(client, "controls", status=400)


def test_the_controls_report_ends_by_now_and_its_links_keep_the_period(client, world):
    client.cookies["zone"] = "Asia/Kolkata"
    for day in (1, 2, 3):
        with time_machine.travel(datetime(2026, 3, day, 18, 29, 59, 500, tzinfo=UTC), tick=False):
            record("action.approval_given", actor=world.analyst.actor, detail={"day": day})
    world.paid_refund()

    def approvals_behind_the_link(**period):
        link = re.search(r'href="([^"]*actor=analyst[^"]*)"', page(client, "controls", **period))
        lines = client.get(html.unescape(link[1])).context["lines"]
        return [line.event.detail.get("day") for line in lines]

    assert approvals_behind_the_link(since="2 Mar 2026", until="today") == [None, 3, 2]
    assert approvals_behind_the_link() == [None]
    report = client.get(reverse("audit:controls"), {"until": "today"}).context["report"]
    assert (report.before <= timezone.now(), report.effects) == (True, 1)


def test_past_access_shows_the_day_asked_for(client):
    assert "refund_payment" in page(client, "access")
    assert "Nobody had an account yet" in page(client, "access", at="yesterday")


def test_the_console_shows_the_result_of_the_check(client, world):
    world.paid_refund()
    assert "not been verified yet" in page(client, "integrity")
    assert page(client, "checkpoint") == latest_checkpoint().note
    check_log()
    assert "The log was intact" in page(client, "integrity_result")
    assert "Actions compared with their events: 1." in page(client, "integrity_result")
    as_superuser("UPDATE approvals_action SET amount = 1")
    check_log()
    assert "in its amount (the log has $25.50)" in page(client, "integrity")
    as_superuser("DELETE FROM approvals_leaf WHERE index = 2")
    check_log()
    assert "Event 2 is missing" in page(client, "integrity")
    assert "Log failed verification" in page(client, "explorer")


def test_an_erasure_takes_the_id_twice_and_shows_what_it_waits_for(client, world):
    action, url = world.refund(), reverse("audit:erasure")
    customer = action.customer_id
    assert "not the same ID" in client.post(url, {"customer": customer, "again": "x"}).text
    assert "holds nothing" in client.post(url, {"customer": "x", "again": "x"}).text
    assert not Erasure.objects.exists()
    shown = client.post(url, {"customer": customer, "again": f" {customer}"}, follow=True).text
    assert action.title in shown
    withdraw = reverse("audit:withdraw_erasure", args=[Erasure.objects.get().id])
    assert "is withdrawn" in client.post(withdraw, follow=True).text
    assert "no longer waiting" in client.post(withdraw, follow=True).text
