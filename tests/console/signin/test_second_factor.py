import json
import re
from base64 import urlsafe_b64encode
from datetime import timedelta

import pyotp
import pytest
import time_machine
from allauth.account.utils import user_pk_to_url_str
from django.test import Client
from django.utils import timezone

from approvals.access import people
from console.signin.second_factor import confirm_url, confirmed_recently
from tests.console.signin.steps import PROFILE, give_app, is_signed_in, recorded, sign_in
from tests.factories import PASSWORD

STEP = "/accounts/2fa/authenticate/"
CONFIRM = "/accounts/2fa/reauthenticate/"


def request_of(client):
    return client.get(PROFILE).wsgi_request


def later():
    return time_machine.travel(timezone.now() + timedelta(minutes=6))


def test_a_code_is_needed_after_the_password_and_works_once(client, ana):
    app, _ = give_app(ana)
    code = app.now()
    assert sign_in(client).url == STEP
    assert not is_signed_in(client)
    client.post(STEP, {"code": f"{code[:3]} {code[3:]}"})
    assert confirmed_recently(request_of(client))
    assert recorded("signin.succeeded") == [{"person": "Ana", "methods": ["password", "totp"]}]

    onlooker = Client()
    sign_in(onlooker)
    onlooker.post(STEP, {"code": code})
    assert not is_signed_in(onlooker)
    assert recorded("signin.failed") == [{"person": "Ana", "code": "wrong_second_factor"}]


def test_guesses_at_a_code_are_throttled(client, ana):
    app, _ = give_app(ana)
    for _ in range(5):
        sign_in(client)
        client.post(STEP, {"code": "x"})
    assert "Too many" in client.post(STEP, {"code": app.now()}).text


def test_a_password_is_no_confirmation(client, ana):
    sign_in(client)
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    assert not confirmed_recently(request_of(client))
    assert confirm_url(request_of(client), "/actions/a/") == "/accounts/2fa/"


def test_a_recovery_code_signs_in_but_is_no_confirmation(client, ana):
    _, codes = give_app(ana)
    sign_in(client)
    client.post(STEP, {"code": codes[0]})
    assert is_signed_in(client)
    assert not confirmed_recently(request_of(client))


def test_a_confirmation_wears_off_and_is_renewed_with_a_code(client, ana):
    app, _ = give_app(ana)
    sign_in(client)
    client.post(STEP, {"code": app.now()})
    with later():
        assert not confirmed_recently(request_of(client))
        url = confirm_url(request_of(client), "/actions/a/?from=queue")
        assert client.post(url, {"code": app.now()}).url == "/actions/a/?from=queue"
        assert confirmed_recently(request_of(client))
    assert recorded("signin.confirmed") == [{"person": "Ana", "methods": ["totp"]}]


def test_a_password_alone_cannot_add_or_remove_a_factor_beside_another(client, ana):
    app, _ = give_app(ana)
    sign_in(client)
    client.post(STEP, {"code": app.now()})
    with later():
        client.post("/accounts/reauthenticate/", {"password": PASSWORD})
        for page in ("webauthn/add", "totp/deactivate", "recovery-codes/generate"):
            assert client.get(f"/accounts/2fa/{page}/").url.startswith(CONFIRM)


@pytest.mark.django_db(transaction=True)
def test_when_required_nothing_opens_until_a_factor_is_added(client, ana, settings):
    settings.REQUIRE_SECOND_FACTOR = True
    other = Client()
    sign_in(client), sign_in(other)
    assert client.get("/")["Location"] == client.post("/actions/a/")["Location"] == "/accounts/2fa/"
    assert client.get("/", headers={"HX-Request": "true"})["HX-Redirect"] == "/accounts/2fa/"

    page = client.get("/accounts/2fa/totp/activate/").text
    app = pyotp.TOTP(re.search(r'id="totp-secret">(\w+)', page)[1])
    client.post("/accounts/2fa/totp/activate/", {"code": app.now()})
    assert is_signed_in(client)
    assert other.get(PROFILE)["Location"].startswith(CONFIRM)
    added = {each["kind"] for each in recorded("person.second_factor_added")}
    assert added == {"totp", "recovery_codes"}

    people.reset_second_factor("Ana", by=None)
    assert client.get("/")["Location"] == "/accounts/2fa/"


def test_when_required_the_page_that_asks_for_a_factor_stays_still(client, ana, settings):
    settings.REQUIRE_SECOND_FACTOR = True
    sign_in(client)
    reply = client.get("/notices/", headers={"HX-Request": "true", "X-Background": "1"})
    assert (reply.status_code, reply.get("HX-Redirect")) == (204, None)


@pytest.mark.parametrize("credential", ["", "x", "[]", "1", '{"id": 1}', '{"response": {}}'])
def test_a_damaged_passkey_reply_is_refused_plainly(client, ana, credential):
    assert client.post("/accounts/2fa/webauthn/login/", {"credential": credential}).url == (
        "/accounts/login/"
    )
    assert recorded("signin.failed") == [{"person": "", "code": "passkey_refused"}]
    sign_in(client)
    assert client.post("/accounts/2fa/webauthn/add/", {"credential": credential}).status_code == 200


def test_a_passkey_that_is_not_known_gets_a_message_about_passkeys(client, ana):
    def encoded(data):
        return urlsafe_b64encode(data).decode().rstrip("=")

    said = {"type": "webauthn.get", "challenge": "AAAA", "origin": "https://testserver"}
    response = {
        "clientDataJSON": encoded(json.dumps(said).encode()),
        "authenticatorData": encoded(bytes(37)),
        "signature": "AAAA",
        "userHandle": encoded(user_pk_to_url_str(ana).encode()),
    }
    removed = {"id": "AAAA", "rawId": "AAAA", "type": "public-key", "response": response}
    client.get("/accounts/2fa/webauthn/login/", headers={"X-Requested-With": "XMLHttpRequest"})
    sent = {"credential": json.dumps(removed)}
    page = client.post("/accounts/2fa/webauthn/login/", sent, follow=True).text
    assert "may have been removed" in page
    assert "A code works once" not in page
