"""What holds for every page."""

from datetime import UTC, datetime

import pytest
from django.http import HttpResponse
from django.urls import path
from django.utils import timezone

from approvals.controls.pauses import pause
from approvals.models import Event
from console.site import urls
from console.templatetags.console import stamp
from console.text import inert, plain
from tests.console.review.reading import signed_in, text_of, url

urlpatterns = [path("forgotten/", lambda request: HttpResponse("Secret")), *urls.urlpatterns]
handler403 = urls.handler403


@pytest.mark.urls(__name__)
def test_a_view_that_declares_no_roles_is_closed_to_everyone(world, client):
    assert client.get("/forgotten/").url == "/accounts/login/?next=/forgotten/"
    everything = world.person("everything", "analyst", "senior", "compliance", "admin")
    assert signed_in(everything).get("/forgotten/").status_code == 403


def test_a_refusal_names_the_role_and_is_recorded(world):
    reply = signed_in(world.analyst).get("/manage/people/")
    assert "This needs the admin role" in text_of(reply)
    refused = Event.objects.get(type="access.refused")
    assert (refused.actor, refused.detail["route"]) == ("analyst", "manage:people")


def test_the_navigation_offers_only_what_the_person_may_open(world):
    assert "People" in text_of(signed_in(world.admin).get("/"))
    assert "People" not in text_of(signed_in(world.analyst).get("/"))


def test_a_fragment_asked_for_while_signed_out_sends_the_whole_page_to_sign_in(db, client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/?view=mine"}
    reply = client.get("/notices/", headers=headers)
    assert reply["HX-Redirect"] == "/accounts/login/?next=/%3Fview%3Dmine"


def test_nul_anywhere_gets_a_message_that_names_the_place(world):
    client, action = signed_in(world.analyst), world.refund()
    for reply, place in (
        (client.get("/actions/a%00b/"), "The address"),
        (client.get("/?q=a%00"), "The field “q”"),
        (client.post(url(action), {"decision": "reject", "reason": "a\0"}), "The field “reason”"),
        (client.post("/accounts/login/", {"log\0in": "a"}), "The field “log\\u0000in”"),
        (client.get("/", headers={"Cookie": 'sessionid="abcdefgh\\000"'}), "The cookie"),
    ):
        assert reply.status_code == 400
        assert place in text_of(reply)


def test_a_missing_page_says_what_to_do(world, client):
    assert "search the queue" in text_of(signed_in(world.analyst).get("/actions/none/"))
    assert "search the queue" in text_of(client.get("/nowhere/"))


def test_pages_forbid_inline_code_and_are_not_kept_by_the_browser(world):
    reply = signed_in(world.analyst).get("/")
    assert "default-src 'self'" in reply["Content-Security-Policy"]
    assert "unsafe" not in reply["Content-Security-Policy"]
    assert "no-store" in reply["Cache-Control"]


def test_a_pause_and_missing_workers_are_announced(world):
    pause("agent", "support-bot", by=world.senior.actor, reason="It is looping.")
    page = text_of(signed_in(world.analyst).get("/"))
    assert "Agent support-bot is paused." in page
    assert "It is looping." in page
    assert "No worker is running." in page


def test_times_follow_the_chosen_zone_and_else_the_browsers(world):
    client, action = signed_in(world.analyst), world.refund()
    for browsers, chosen, offset in (
        ("../../etc", "", "+00:00"),
        ("Asia%2FKolkata", "", "+05:30"),
        ("Asia%2FKolkata", "Asia/Tokyo", "+09:00"),
    ):
        client.cookies["zone"] = browsers
        world.analyst.time_zone = chosen
        world.analyst.save()
        assert offset in text_of(client.get(url(action)))


def test_the_last_evening_of_a_month_in_new_york_stays_in_that_month():
    with timezone.override("America/New_York"):
        assert ">31 Jan 2026, 23:30:00 -05:00<" in stamp(datetime(2026, 2, 1, 4, 30, tzinfo=UTC))


@pytest.mark.parametrize("hidden", "\u202e\u2066\u200b\u00ad\x1b\u3164\U000e0041\ud800", ids=ascii)
def test_hidden_characters_are_shown_by_their_code(hidden):
    for shown in (inert(f"a{hidden}é"), plain(f"a{hidden}é")):
        assert hidden not in shown
        assert f"U+{ord(hidden):04X}" in shown
        assert "é" in shown
