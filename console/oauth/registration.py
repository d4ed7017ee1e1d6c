"""An application registers itself (RFC 7591). That opens nothing until a person consents."""

from typing import Any

from allauth.idp.oidc.views import ClientRegistrationView
from django.http import HttpRequest, HttpResponse

from agents_api.bodies import parse_any
from agents_api.resources import SCOPE
from approvals.access.oauth_clients import drop_surplus
from approvals.values.errors import Refusal
from console.oauth import redirects
from console.oauth.endpoints import error, for_programs

MAX_REDIRECT_ADDRESSES = 10


class _Registration(ClientRegistrationView):  # type: ignore[misc]
    metadata: dict[str, Any] = {}

    def _get_client_metadata(self) -> dict[str, Any]:
        return self.metadata


@for_programs("registration_attempt")
def register(request: HttpRequest) -> HttpResponse:
    try:
        asked = parse_any(request.body)
    except Refusal as refusal:
        return error("invalid_client_metadata", refusal.message)
    if fault := _fault_in(asked):
        return fault
    # The server may replace what was asked for, and its reply says so. The rest is not kept.
    metadata = {
        "client_name": asked.get("client_name"),
        "redirect_uris": asked["redirect_uris"],
        "token_endpoint_auth_method": asked.get("token_endpoint_auth_method"),
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "scope": SCOPE,
    }
    reply: HttpResponse = _Registration.as_view(metadata=metadata)(request)
    drop_surplus()
    return reply


def _fault_in(asked: Any) -> HttpResponse | None:
    if not isinstance(asked, dict):
        return error("invalid_client_metadata", "Send one JSON object.")
    addresses = asked.get("redirect_uris")
    if not isinstance(addresses, list) or not 0 < len(addresses) <= MAX_REDIRECT_ADDRESSES:
        advice = f"redirect_uris: give a list of 1 to {MAX_REDIRECT_ADDRESSES} addresses."
        return error("invalid_redirect_uri", advice)
    if not all(map(redirects.is_acceptable, addresses)):
        return error("invalid_redirect_uri", redirects.RULE)
    for name in ("client_name", "token_endpoint_auth_method"):
        text = asked.get(name) or ""
        if not isinstance(text, str) or not text.strip().isprintable():
            return error("invalid_client_metadata", f"{name}: give one line of visible text.")
    for name, needed in {"grant_types": "authorization_code", "response_types": "code"}.items():
        values = asked.get(name) or [needed]
        if not isinstance(values, list) or needed not in values:
            return error("invalid_client_metadata", f"{name}: give a list that has {needed}.")
    return None
