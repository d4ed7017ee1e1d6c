"""Single sign-on as it is deployed: both sides on HTTPS, and the provider's certificate checked."""

import ssl
from threading import Thread

import httpx
import oidc_provider_mock
import pytest
from django.test import Client
from werkzeug.serving import make_server

from approvals.models import User
from tests.certificates import write_certificate
from tests.console.signin.steps import PROFILE, Provider, is_signed_in, load_settings

START = "/accounts/oidc/sso/login/"

pytestmark = pytest.mark.django_db


@pytest.fixture
def provider(tmp_path, settings, monkeypatch):
    certificate = write_certificate(tmp_path / "provider.pem")
    server = make_server("127.0.0.1", 0, oidc_provider_mock.app(), True, ssl_context=(certificate,))
    Thread(target=server.serve_forever, args=[0.01]).start()
    provider = Provider(f"https://127.0.0.1:{server.server_port}")
    load_settings(provider.environment, settings, monkeypatch)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate)
    with httpx.Client(verify=ssl.create_default_context(cafile=certificate)) as provider.browser:
        yield provider
    server.shutdown()
    server.server_close()


def authorised(client, provider):
    """The address at which the provider sends sam back."""
    claims = {"preferred_username": "sam", "groups": ["ops"]}
    provider.browser.put(f"{provider.url}/users/s1", json=claims).raise_for_status()
    asked = httpx.URL(client.get(f"{START}?next={PROFILE}", secure=True).url)
    assert (asked.scheme, asked.params["code_challenge_method"]) == ("https", "S256")
    assert asked.params["redirect_uri"] == f"https://testserver{START}callback/"
    return provider.browser.post(asked, data={"sub": "s1"}).headers["Location"]


def test_a_person_signs_in_and_confirms_and_the_answer_serves_no_other_browser(client, provider):
    back = authorised(client, provider)
    assert Client().get(back, secure=True).status_code == 401
    assert client.get(back, secure=True).url == PROFILE
    assert list(User.objects.values_list("username", "roles")) == [("sam", ["analyst"])]
    assert client.get(authorised(client, provider), secure=True).url == PROFILE
    assert is_signed_in(client)


def test_a_provider_whose_certificate_is_not_trusted_signs_nobody_in(
    client, provider, tmp_path, monkeypatch
):
    back = authorised(client, provider)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", write_certificate(tmp_path / "another.pem"))
    assert client.get(back, secure=True).status_code in (401, 502)
    refused = client.get(START, secure=True)
    assert (refused.status_code, "certificate" in refused.text) == (502, True)
    assert not User.objects.exists()
