"""An MCP client's side of OAuth, through Django's whole middleware, in this process."""

import re
from html import unescape
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.conf import settings
from django.test import Client
from mcp.client.auth import PKCEParameters

from agents_api.callers import identify
from approvals.access import permits
from approvals.values.errors import Unauthenticated
from tests.console.review.reading import signed_in

CALLBACK = "https://chat.example.com/callback"


def register(**metadata):
    body = {"client_name": "Chat", "redirect_uris": [CALLBACK], **metadata}
    return Client(enforce_csrf_checks=True).post("/oauth/register", body, "application/json")


def query_of(reply):
    return dict(parse_qsl(urlsplit(reply["Location"]).query))


class Application:
    def __init__(self, **metadata):
        self.registered = register(**{"token_endpoint_auth_method": "none", **metadata}).json()
        self.pkce = PKCEParameters.generate()
        self.callback = self.registered["redirect_uris"][0]
        self.tokens = {}

    def consent_address(self, **changes):
        asked = {
            "client_id": self.registered["client_id"],
            "redirect_uri": self.callback,
            "response_type": "code",
            "state": "s 1",
            "code_challenge": self.pkce.code_challenge,
            "code_challenge_method": "S256",
            "resource": f"{settings.PUBLIC_URL}/mcp",
            **changes,
        }
        return "/oauth/authorize?" + urlencode({k: v for k, v in asked.items() if v is not None})

    def consent(self, person, typed=(), **changes):
        browser, address = signed_in(person), self.consent_address(**changes)
        hidden = re.findall(r'"hidden" name="(\w+)" value="(.*?)"', browser.get(address).text)
        form = {name: unescape(value) for name, value in hidden}
        return browser.post(address, form | {"action": "grant"} | dict(typed))

    def post(self, endpoint, **form):
        own = {k: v for k, v in self.registered.items() if k in ("client_id", "client_secret")}
        return Client(enforce_csrf_checks=True).post(
            f"/oauth/{endpoint}", urlencode(own | form), "application/x-www-form-urlencoded"
        )

    def redeem(self, code, **changes):
        form = {"redirect_uri": self.callback, "code_verifier": self.pkce.code_verifier, **changes}
        return self._keep(self.post("token", grant_type="authorization_code", code=code, **form))

    def refresh(self, token=None, **more):
        token = token or self.tokens["refresh_token"]
        return self._keep(
            self.post("token", grant_type="refresh_token", refresh_token=token, **more)
        )

    def connect(self, person, **changes):
        permits.give("support-bot", person.username, by=None)
        reply = self.redeem(query_of(self.consent(person, **changes))["code"])
        assert reply.status_code == 200, reply.text
        return self

    def caller(self, path="/mcp"):
        """Who it is at that MCP address, or None if it is refused."""
        try:
            return identify(f"Bearer {self.tokens['access_token']}", path)
        except Unauthenticated:
            return None

    def _keep(self, reply):
        if reply.status_code == 200:
            self.tokens = reply.json()
        return reply
