"""What a person does on the sign-in pages, and a real OpenID provider on loopback."""

import runpy
from contextlib import contextmanager

import httpx
import oidc_provider_mock
import pyotp
import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP

from approvals.models import Event
from console.site import signin
from tests.factories import PASSWORD

PROFILE = "/manage/profile/"


def sign_in(client, name="Ana", password=PASSWORD, **request):
    return client.post("/accounts/login/", {"login": name, "password": password}, **request)


def is_signed_in(client, **request):
    return client.get(PROFILE, **request).status_code == 200


def give_app(person):
    """The person's authenticator app, and their recovery codes."""
    secret = pyotp.random_base32()
    TOTP.activate(person, secret)
    return pyotp.TOTP(secret), RecoveryCodes.activate(person).get_unused_codes()


def recorded(type):
    return [event.detail for event in Event.objects.filter(type=type).order_by("id")]


def load_settings(environment, settings, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    loaded = runpy.run_path(signin.__file__)
    for name in loaded:
        if name.startswith(("OIDC_", "SOCIALACCOUNT_", "REQUIRE_")):
            setattr(settings, name, loaded[name])


class Provider:
    def __init__(self, url):
        self.url = url
        self.environment = {
            "SECONDKEY_OIDC_ISSUER": f"{url}/",
            "SECONDKEY_OIDC_CLIENT_ID": "secondkey",
            "SECONDKEY_OIDC_CLIENT_SECRET": "not-a-real-secret",
            "SECONDKEY_OIDC_NAME": "Sample SSO",
            "SECONDKEY_OIDC_ANALYST_GROUPS": "ops, support leads",
            "SECONDKEY_OIDC_ADMIN_GROUPS": "cn=it,dc=example;",
        }

    def knows(self, subject, **claims):
        httpx.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()


@contextmanager
def running_provider():
    with pytest.MonkeyPatch.context() as patch, oidc_provider_mock.run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield Provider(f"http://localhost:{server.server_port}")
