from datetime import timedelta

import httpx
import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from approvals.access import people
from approvals.models import Event, User
from tests.console.signin.steps import (
    PROFILE,
    give_app,
    is_signed_in,
    load_settings,
    recorded,
    running_provider,
    sign_in,
)

START = "/accounts/oidc/sso/login/"
ADD_APP = "/accounts/2fa/totp/activate/"

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def _provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def configure(_provider, settings, monkeypatch):
    def configure(**more):
        extra = {f"SECONDKEY_{name}": value for name, value in more.items()}
        load_settings(_provider.environment | extra, settings, monkeypatch)

    return configure


@pytest.fixture
def provider(_provider, configure):
    configure()
    return _provider


def come_through(client, subject, start=START, **answer):
    back = httpx.post(client.get(start).url, data=answer or {"sub": subject}).headers["Location"]
    return client.get(back)


def test_groups_decide_the_roles_at_each_sign_in(client, provider):
    provider.knows("s1", preferred_username="sam", groups=["support leads", "cn=it,dc=example"])
    assert come_through(client, "s1", f"{START}?next={PROFILE}").url == PROFILE
    assert User.objects.get().roles == ["analyst", "admin"]

    provider.knows("s1", preferred_username="renamed", groups="ops")
    come_through(Client(), "s1")
    assert list(User.objects.values_list("username", "roles")) == [("sam", ["analyst"])]
    assert Event.objects.get(type="person.updated").actor == "single sign-on"
    assert recorded("signin.succeeded")[0] == {"person": "sam", "methods": ["sso"]}


def test_groups_decide_the_teams_that_they_stand_for(client, provider, configure):
    configure(OIDC_TEAM_GROUPS="Finance=fin-emea,finance=fin-us,risk")
    provider.knows("s9", preferred_username="fay", groups=["ops", "fin-us", "risk", "legal"])
    come_through(client, "s9")
    assert User.objects.get().teams == ["finance", "risk"]

    people.update_person("fay", teams=["finance", "risk", "projects"], by=None)
    provider.knows("s9", preferred_username="fay", groups=["ops", "fin-emea"])
    come_through(Client(), "s9")
    assert User.objects.get().teams == ["finance", "projects"]
    with pytest.raises(CommandError, match="follows their groups"):
        call_command("user", "teams", "fay", "--none")


@pytest.mark.parametrize("claims", [{}, {"groups": ["sales", "ops-2"]}, {"groups": {"ops": 1}}])
def test_no_group_means_no_account(client, provider, claims):
    provider.knows("s2", **claims)
    assert come_through(client, "s2").status_code == 403
    assert not User.objects.exists()
    assert recorded("signin.failed") == [{"person": "", "code": "no_group"}]


def test_leaving_every_group_also_ends_what_an_open_session_can_do(client, provider):
    provider.knows("s3", groups=["ops"])
    come_through(client, "s3")
    provider.knows("s3", groups=[])
    assert come_through(Client(), "s3").status_code == 403
    assert client.get("/").status_code == 403


def test_groups_can_lie_deeper_in_the_claims(client, provider, configure):
    configure(OIDC_GROUPS_CLAIM="realm_access.roles")
    provider.knows("s4", realm_access={"roles": ["ops"]}, preferred_username="Zoë Z")
    come_through(client, "s4")
    assert list(User.objects.values_list("username", "roles")) == [("s4", ["analyst"])]


@pytest.mark.parametrize(
    "claims",
    [{"preferred_username": "ANA"}, {"email": "Ana@example.com", "email_verified": True}],
)
def test_a_local_account_is_neither_taken_over_nor_doubled(client, provider, ana, claims):
    User.objects.update(email="ana@example.com")
    provider.knows("s5", groups=["ops"], **claims)
    assert "link-sso" in come_through(client, "s5").text
    assert not is_signed_in(client)
    assert User.objects.count() == 1

    people.link_single_sign_on("Ana", "s5", by=None)
    assert "do not match" in sign_in(client).text
    come_through(client, "s5")
    assert client.get(PROFILE).wsgi_request.user == ana


def test_a_signed_in_person_cannot_attach_an_identity_to_their_account(client, provider, ana):
    provider.knows("s6", groups=["ops"])
    sign_in(client)
    come_through(client, "s6", f"{START}?process=connect")
    assert not people.uses_single_sign_on(ana)


def test_deactivation_outranks_the_provider(client, provider):
    provider.knows("s7", groups=["ops"])
    come_through(Client(), "s7")
    people.update_person("s7", active=False, by=None)
    come_through(client, "s7")
    assert not is_signed_in(client)


def test_they_cannot_give_themselves_a_password(client, provider):
    provider.knows("s8", groups=["ops"])
    come_through(client, "s8")
    typed = {"password1": "a way round the provider", "password2": "a way round the provider"}
    for page in ("set", "change"):
        client.post(f"/accounts/password/{page}/", typed)
    assert not User.objects.get().has_usable_password()


def test_a_second_factor_can_be_added_later_and_is_then_asked_for(client, provider):
    provider.knows("s9", groups=["ops"])
    come_through(client, "s9")
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert START in client.get("/accounts/2fa/totp/activate/", follow=True).text
    give_app(User.objects.get())
    assert come_through(Client(), "s9").url == "/accounts/2fa/authenticate/"


def test_confirming_makes_the_provider_ask_again_and_checks_that_it_did(client, provider):
    an_hour_ago = int(timezone.now().timestamp()) - 3600
    provider.knows("s11", groups=["ops"], auth_time=an_hour_ago)
    assert "prompt" not in client.get(START).url
    # Signing out and in again is no way round.
    come_through(client, "s11")
    assert client.get(ADD_APP).url.startswith("/accounts/oidc/again/")
    asked = httpx.URL(client.get(START).url).params
    assert (asked["prompt"], asked["max_age"]) == ("login", "0")

    for auth_time in (an_hour_ago, None, "just now"):
        provider.knows("s11", groups=["ops"], auth_time=auth_time)
        assert "did not confirm" in come_through(client, "s11").text
    provider.knows("s12", groups=["ops"])
    assert "someone else" in come_through(client, "s12").text
    assert client.get(ADD_APP).url.startswith("/accounts/oidc/again/")
    assert [each["code"] for each in recorded("signin.failed")] == [
        "not_asked_again",
        "another_person",
    ]

    provider.knows("s11", groups=["ops"])
    assert come_through(client, "s11", f"{START}?next={ADD_APP}").url == ADD_APP
    assert client.get(ADD_APP).status_code == 200


@pytest.mark.parametrize("trusted", ["Yes", "no"])
def test_the_provider_can_be_trusted_with_the_second_factor(client, provider, configure, trusted):
    configure(REQUIRE_SECOND_FACTOR="TRUE", OIDC_CHECKS_SECOND_FACTOR=trusted)
    provider.knows("s10", groups=["ops"])
    come_through(client, "s10")
    assert is_signed_in(client) is (trusted == "Yes")


def test_a_refusal_a_stale_reply_and_a_silent_provider_each_get_a_page(client, provider, configure):
    assert come_through(client, "", action="deny").status_code == 401
    assert client.get(f"{START}callback/?code=x&state=stale").status_code == 401
    configure(OIDC_ISSUER=f"{provider.url}/no/such/issuer")
    assert client.get(START).status_code == 502


def test_without_settings_there_is_no_single_sign_on(client):
    assert client.get(START).status_code == 404
    assert "Continue with" not in client.get("/accounts/login/").text


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"OIDC_CLIENT_SECRET": " "}, "SECONDKEY_OIDC_CLIENT_SECRET"),
        ({"OIDC_ISSUER": "http://sso.invalid"}, "https://"),
        ({"IDLE_TIMEOUT": "30"}, "SECONDKEY_IDLE_TIMEOUT.*length of time"),
        ({"REQUIRE_SECOND_FACTOR": "maybe"}, "SECONDKEY_REQUIRE_SECOND_FACTOR"),
    ],
)
def test_a_wrong_setting_is_named(configure, setting, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        configure(**setting)
