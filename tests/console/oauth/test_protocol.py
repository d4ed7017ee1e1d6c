"""Registration, consent and tokens, as an application meets them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from allauth.idp.oidc.models import Client as Registered
from allauth.idp.oidc.models import Token
from django.conf import settings
from django.test import Client
from django.utils import timezone

from approvals.access import oauth_clients, permits
from approvals.models.connections import Connection
from tests.agents_api.clients import Rest, events
from tests.console.oauth.application import CALLBACK, Application, query_of, register
from tests.console.review.reading import signed_in


def later(**length):
    return time_machine.travel(timezone.now() + timedelta(**length))


def endings():
    return [event.detail["code"] for event in events("connection.ended")]


def test_registration_refuses_what_it_cannot_use_and_says_why(db, settings):
    settings.IDP_OIDC_RATE_LIMITS = False
    for address in (
        *("http://chat.example.com/cb", "javascript://x/%0Aalert(1)", "data:/x", "https:/cb"),
        *("https://a.example\\@b.example/", "https://a.example/#x", "https://*.example.com/"),
        *(f"{CALLBACK}\nhttps://b.example/", "https://[/", CALLBACK + "x" * 500, 7),
    ):
        assert register(redirect_uris=[address]).json()["error"] == "invalid_redirect_uri", address
    for name, value in (
        *(("client_name", each) for each in ("a\x00", "\u202etahC", "x" * 101, ["Chat"])),
        ("grant_types", ["client_credentials"]),
        ("response_types", "code"),
        ("token_endpoint_auth_method", "private_key_jwt"),
    ):
        reply = register(**{name: value})
        assert (reply.status_code, name in reply.json()["error_description"]) == (400, True)
    for body in ("[" * 9000, "[]", "", b"\xff"):
        assert Client().post("/oauth/register", body, "application/json").status_code == 400
    assert register(logo_uri="x" * 20_000).status_code == 413
    assert not Registered.objects.exists()


def test_registration_is_limited_and_unused_clients_are_cleared_away(world, monkeypatch):
    monkeypatch.setattr(oauth_clients, "MAX_UNUSED_CLIENTS", 3)
    used = Application().connect(world.analyst)

    replies = [register(scope="openid", grant_types=["authorization_code", "x"]) for _ in range(20)]

    assert [reply.status_code for reply in replies] == [201] * 19 + [429]
    assert replies[0].json()["scope"] == "mcp"
    assert Registered.objects.count() == 4
    with later(hours=25):
        oauth_clients.tidy_connections()
        assert Registered.objects.get().id == used.registered["client_id"]
        assert used.refresh().status_code == 200
    with later(days=32):
        oauth_clients.tidy_connections()
    assert (endings(), Token.objects.count(), Registered.objects.count()) == (["lapsed"], 0, 1)
    with later(days=123):
        oauth_clients.tidy_connections()
    assert not Registered.objects.exists()


def test_nobody_connects_until_an_admin_permits_them(world):
    application = Application()
    permits.give("support-bot", "senior", by=None)

    page = signed_in(world.analyst).get(application.consent_address())
    forced = application.consent(world.analyst, {"agent": "support-bot"})

    assert "You cannot connect applications yet" in page.text
    assert "support-bot" not in page.text
    assert forced["Location"].startswith("/oauth/authorize")
    assert not Token.objects.exists()


def test_consent_waits_for_the_second_factor_and_needs_the_forms_token(world, settings):
    address = Application().consent_address()
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(world.analyst)
    assert browser.post(address, {"request": "x", "action": "grant"}).status_code == 403

    settings.REQUIRE_SECOND_FACTOR = True
    assert signed_in(world.analyst).get(address).url.startswith("/accounts/")


def test_a_faulty_request_is_explained_and_sends_nobody_anywhere(world):
    application = Application(token_endpoint_auth_method="client_secret_post")
    browser = signed_in(world.analyst)
    for changes, words in (
        ({"code_challenge": None}, "PKCE"),
        ({"code_challenge_method": "plain"}, "PKCE"),
        ({"resource": "https://other.example.com/mcp"}, "another resource"),
        ({"redirect_uri": "https://other.example.com/callback"}, "Mismatching redirect URI"),
        ({"redirect_uri": "https://a.example\\@chat.example.com/callback"}, "redirect_uri"),
        ({"client_id": "https://chat.example.com/client.json"}, "client_id"),
        ({"response_type": "token"}, "unauthorized_client"),
        ({"response_type": "id_token token"}, "cannot connect"),
        ({"scope": "openid"}, "invalid_scope"),
    ):
        reply = browser.get(application.consent_address(**changes))
        assert (reply.status_code, words in reply.text) == (400, True), (changes, reply.text)


def test_consent_is_never_skipped_and_a_refusal_is_passed_on(world):
    application = Application().connect(world.analyst)

    silent = signed_in(world.analyst).get(application.consent_address(prompt="none"))
    denied = application.consent(world.analyst, {"action": "deny"})

    assert "Let this application act for you?" in silent.text
    assert query_of(denied) == {
        "error": "access_denied",
        "state": "s 1",
        "iss": settings.PUBLIC_URL,
    }
    assert Connection.objects.count() == 1


@pytest.mark.parametrize(
    ("method", "callback"),
    [("none", "cursor://editor.example/oauth"), ("client_secret_post", "http://[::1]:7777/cb")],
)
def test_a_code_needs_its_verifier_and_works_once(world, method, callback):
    application = Application(token_endpoint_auth_method=method, redirect_uris=[callback])
    permits.give("support-bot", "analyst", by=None)
    code = query_of(application.consent(world.analyst))["code"]

    assert application.redeem(code, code_verifier="x" * 43).json()["error"] == "invalid_grant"
    assert application.redeem(code, resource="nonsense").json()["error"] == "invalid_target"
    assert application.post("token", grant_type="client_credentials").status_code == 400
    assert application.redeem(code).status_code == 200
    assert application.caller().person == world.analyst

    assert application.redeem(code).json()["error"] == "invalid_grant"
    assert (application.caller(), endings()) == (None, ["code_refused"])


def test_a_token_opens_only_the_address_that_it_was_issued_for(world):
    whole = Application().connect(world.analyst, resource=None)
    compact = Application().connect(world.analyst, resource=f"{settings.PUBLIC_URL}/mcp/compact")

    assert whole.caller("/mcp/")
    assert whole.caller("/mcp/compact")
    assert Rest(whole.tokens["access_token"]).get("actions").status_code == 401
    assert compact.refresh(resource=f"{settings.PUBLIC_URL}/mcp").status_code == 400
    assert compact.refresh().status_code == 200
    assert compact.caller("/mcp/compact")
    assert not compact.caller("/mcp")
    whole.tokens["access_token"] = whole.tokens["refresh_token"]
    assert not whole.caller()


def test_a_refresh_token_works_once_and_its_late_return_ends_the_connection(world):
    application = Application().connect(world.analyst)
    first = application.tokens["refresh_token"]

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: world.in_thread(application.refresh, first), range(4)))

    assert sorted(reply.status_code for reply in replies) == [200, 400, 400, 400]
    assert application.caller()
    with later(minutes=61):
        assert not application.caller()
        assert application.refresh().status_code == 200
        assert application.caller()
        assert application.refresh(first).json()["error"] == "invalid_grant"
        assert (application.caller(), endings()) == (None, ["refresh_token_reused"])


def test_refreshing_does_not_keep_a_connection_past_its_last_day(world):
    application = Application().connect(world.analyst)
    for day, status in ((29, 200), (58, 200), (87, 200), (91, 400)):
        with later(days=day):
            assert application.refresh().status_code == status


def test_an_application_revokes_its_own_tokens_and_no_others(world):
    application = Application().connect(world.analyst)
    Application().post("revoke", token=application.tokens["refresh_token"])
    assert application.caller()

    application.post("revoke", token=application.tokens["access_token"])
    assert not application.caller()
    assert application.refresh().status_code == 200

    token = application.tokens["refresh_token"]
    assert (
        application.post("revoke", token=token, token_type_hint="access_token").status_code == 200
    )
    assert (application.caller(), endings()) == (None, ["revoked_by_application"])
