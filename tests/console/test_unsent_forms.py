"""A form that cannot be taken says so, and what was typed is not lost."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.console.review.reading import signed_in, submit, text_of, url
from tests.console.signin.steps import sign_in

LOST = "What you last sent was not saved"


def test_text_with_a_nul_is_offered_again_without_it(world):
    client, action = signed_in(world.analyst, enforce_csrf_checks=True), world.refund()
    typed = {"decision": "reject", "reason": "Never\0 </textarea> returned."}
    refused = submit(client, client.get(url(action)), "decide", **typed)
    assert (refused.status_code, world.fresh(action).state) == (400, "pending")
    assert "Never &lt;/textarea&gt; returned.</textarea>" in refused.text
    submit(client, refused, "resend", reason="Never returned.")
    assert world.fresh(action).state == "rejected"


def test_a_password_with_a_nul_is_not_written_into_the_page(db, client):
    assert "hunter" not in sign_in(client, password="hunter\0two").text


def test_a_decision_sent_after_the_session_lapsed_is_said_to_be_lost(world):
    client, action = signed_in(world.analyst), world.refund()
    page = client.get(url(action))
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        turned_away = submit(client, page, "decide", decision="approve")
        assert LOST in text_of(client.get(turned_away.url))
        sign_in(client, "analyst")
        assert [LOST in text_of(client.get(url(action))) for _ in range(2)] == [True, False]
    assert world.fresh(action).state == "pending"


def test_a_form_that_had_gone_through_is_not_said_to_be_lost(world):
    client, action = signed_in(world.analyst), world.refund()
    page = client.get(url(action))
    submit(client, page, "decide", decision="approve")
    del client.cookies["sessionid"]
    assert LOST not in text_of(client.get(submit(client, page, "decide", decision="approve").url))


@pytest.mark.parametrize(("headers", "said"), [({}, True), ({"X-Background": "1"}, False)])
def test_only_what_a_person_sent_is_said_to_be_lost(db, client, headers, said):
    client.post("/actions/any/refresh/", headers={"HX-Request": "true", **headers})
    assert (LOST in client.get("/accounts/login/").text) is said


def test_a_form_that_meets_a_required_second_factor_is_said_to_be_lost(world, settings):
    settings.REQUIRE_SECOND_FACTOR = True
    assert LOST in signed_in(world.analyst).post("/manage/profile/", follow=True).text
