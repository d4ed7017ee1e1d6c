from datetime import timedelta

import httpx
import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from approvals.access import people, second_admin
from approvals.models import Event, EventPersonal, User
from tests.console.signin.steps import PROFILE, is_signed_in, recorded, sign_in
from tests.factories import PASSWORD

THROTTLED = "Too many failed attempts"
NEW = "quite another password"


def later(**length):
    return time_machine.travel(timezone.now() + timedelta(**length))


def test_signing_in_and_out_is_recorded(client, ana):
    assert sign_in(client, " aNA ").url == "/"
    assert is_signed_in(client)
    client.get("/accounts/logout/")
    assert is_signed_in(client)
    client.post("/accounts/logout/")
    assert not is_signed_in(client)
    assert recorded("signin.succeeded") == [{"person": "Ana", "methods": ["password"]}]
    assert recorded("signin.ended") == [{"person": "Ana", "code": "signed_out"}]
    assert Event.objects.get(type="signin.succeeded").personal_detail == {"address": "127.0.0.1"}


def test_sign_in_never_leads_off_the_site(client, ana):
    typed = {"login": "Ana", "password": PASSWORD, "next": "https://elsewhere.invalid/"}
    assert client.post("/accounts/login/", typed).url == "/"


def test_nothing_mistyped_is_kept_and_a_flood_is_recorded_once(client, ana):
    sign_in(client, "Ana", "nearly my password")
    for number in range(30):
        sign_in(client, f"my-secret-{number}", "x", REMOTE_ADDR=f"192.0.2.{number}")
    assert recorded("signin.failed") == [
        {"person": "Ana", "code": "wrong_password"},
        {"person": "", "code": "unknown_name"},
    ]
    for table in (Event, EventPersonal):
        assert not table.objects.filter(canonical__regex="my-secret|nearly").exists()


def test_guesses_at_one_name_are_throttled_however_they_are_spread(client, ana, redis_server):
    redis_server.stop()
    for number, name in enumerate(["ana", "ANA", "Ana", " ana", "aNa"]):
        host = f"localhost:{8000 + number}"
        sign_in(client, name, "wrong", REMOTE_ADDR=f"192.0.2.{number}", HTTP_HOST=host)
    for _ in range(3):
        assert THROTTLED in sign_in(client).text
    assert [each["code"] for each in recorded("signin.failed")] == [
        *["wrong_password"] * 5,
        "throttled",
    ]
    with later(minutes=6):
        sign_in(client)
        assert is_signed_in(client)


def test_behind_a_proxy_each_visitor_is_throttled_by_their_own_address(web):
    people.add_person("Ana", roles=["analyst"], password=PASSWORD, by=None)
    with httpx.Client(base_url=web.url, timeout=60) as proxy:
        proxy.get("/accounts/login/")

        def attempt(name, forwarded_for):
            typed = {"login": name, "password": PASSWORD}
            headers = {"X-Forwarded-For": forwarded_for, "X-CSRFToken": proxy.cookies["csrftoken"]}
            return proxy.post("/accounts/login/", data=typed, headers=headers)

        client = Client(REMOTE_ADDR="192.0.2.1")
        for number in range(20):
            sign_in(client, f"guess{number}")
        # The proxy appends the real address to whatever the visitor claims.
        assert THROTTLED in attempt("Ana", "198.51.100.7, 192.0.2.1").text
        assert attempt("Ana", "192.0.2.2").status_code == 302


def test_polling_does_not_keep_an_idle_session_alive(client, ana):
    sign_in(client)
    with later(minutes=29):
        assert is_signed_in(client, headers={"X-Background": "1"})
    with later(minutes=31):
        reply = client.get("/notices/", headers={"HX-Request": "true", "X-Background": "1"})
        assert reply["HX-Redirect"].startswith("/accounts/login/")
        assert "without activity" in client.get("/accounts/login/").text
    assert recorded("signin.ended") == [{"person": "Ana", "code": "idle"}]


def test_work_keeps_a_session_alive_but_not_for_ever(client, ana, settings):
    settings.SESSION_LENGTH = timedelta(hours=1)
    sign_in(client)
    for minutes, alive in ((25, True), (50, True), (61, False)):
        with later(minutes=minutes):
            assert is_signed_in(client) is alive
    assert recorded("signin.ended") == [{"person": "Ana", "code": "too_old"}]


def test_a_deactivated_person_is_out_at_once_and_stays_out(client, ana):
    sign_in(client)
    people.update_person("Ana", active=False, by=None)
    assert not is_signed_in(client)
    assert "deactivated" in sign_in(client, follow=True).text
    assert not is_signed_in(client)


def test_a_session_from_before_a_deactivation_does_not_come_back(client, ana):
    sign_in(client)
    people.update_person("Ana", active=False, by=None)
    people.update_person("Ana", active=True, by=None)
    assert not is_signed_in(client)


def test_changing_a_password_signs_out_the_other_browsers(client, ana):
    other = Client()
    sign_in(client), sign_in(other)

    def change(new):
        typed = {"oldpassword": PASSWORD, "password1": new, "password2": new}
        return client.post("/accounts/password/change/", typed)

    assert "too common" in change("password").text
    assert "cannot be typed" in change("a bell \a in the middle").text
    assert change(NEW).url == PROFILE
    assert is_signed_in(client)
    assert not is_signed_in(other)
    assert recorded("person.password_set") == [{"person": "Ana"}]


@pytest.mark.parametrize("page", ["signup", "password/reset", "email", "3rdparty", "login/code"])
def test_there_is_no_sign_up_and_no_other_way_in(client, db, page):
    assert client.post(f"/accounts/{page}/", {"username": "new"}).status_code == 404


def test_a_mail_scanner_does_not_use_up_a_link(client, db):
    admin = people.add_person("admin", roles=["admin"], password=PASSWORD, by=None)
    link = f"/accounts/link/?key={second_admin.invite('new', roles=['compliance'], by=admin).key}"
    assert Client().get(link).status_code == Client().head(link).status_code == 200
    assert "differ" in client.post(link, {"password": NEW, "again": "no"}).text
    client.post(link, {"password": NEW, "again": NEW})
    assert is_signed_in(client)
    assert recorded("signin.succeeded") == [{"person": "new", "methods": ["link"]}]
    assert Client().get(link).status_code == 404


def test_guesses_at_the_code_of_a_link_are_throttled(client, db):
    one, two = (people.add_person(n, roles=["admin"], password=PASSWORD, by=None) for n in "ab")
    asked = second_admin.invite("new", roles=["analyst"], by=one)
    _, code = second_admin.agree(asked.request.pk, by=two)
    for guess in [*"ACDEF", code]:
        typed = {"code": guess, "password": NEW, "again": NEW}
        reply = client.post(f"/accounts/link/?key={asked.key}", typed)
    assert THROTTLED in reply.text
    assert not User.objects.get(username="new").has_usable_password()


@pytest.mark.parametrize(
    "typed", [{}, {"login": "a" * 5000, "password": "x"}, {"login": "Ana\0", "password": "\0"}]
)
def test_odd_input_at_sign_in_is_refused_plainly(client, ana, typed):
    assert client.post("/accounts/login/", typed).status_code in (200, 400)
    assert not is_signed_in(client)
