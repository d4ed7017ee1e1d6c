"""The page on which a person lets an application act as an agent, for them."""

import re
from typing import Any

from allauth.core.internal.httpkit import add_query_params
from allauth.idp.oidc.internal.oauthlib.utils import get_validator_context
from allauth.idp.oidc.models import Client
from allauth.idp.oidc.views import AuthorizationView
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from agents_api import resources
from approvals.access import connections
from approvals.config.active import active
from approvals.policy.menu import Caller, menu
from approvals.values.errors import Refusal
from console.access import is_htmx, leave_for, person, signed_in
from console.oauth import redirects

_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
# OpenID Connect's parameters, such as `prompt`, would change what allauth does.
_KNOWN = (
    *("client_id", "redirect_uri", "response_type", "scope", "state", "resource"),
    *("code_challenge", "code_challenge_method"),
)


@signed_in
@require_http_methods(["GET", "POST"])
def authorize(request: HttpRequest) -> HttpResponse:
    if fault := _fault_in(request.GET):
        return _refused(request, fault)
    known = QueryDict(mutable=True)
    for name in _KNOWN:
        known.setlist(name, request.GET.getlist(name))
    request.GET = known  # type: ignore[assignment]
    request.META["QUERY_STRING"] = known.urlencode()
    return _ask(request) if request.method == "GET" else _answer(request)


def _fault_in(asked: QueryDict) -> str:
    if not redirects.is_acceptable(asked.get("redirect_uri")):
        return f"Its redirect_uri is missing or not allowed. {redirects.RULE}"
    # allauth asks for PKCE only of clients that have no secret.
    if asked.get("code_challenge_method") != "S256" or not _CHALLENGE.fullmatch(
        asked.get("code_challenge", "")
    ):
        return "It must send a PKCE code_challenge, with the code_challenge_method S256."
    if any(each.rstrip("/") not in resources.addresses() for each in asked.getlist("resource")):
        return f"It asked for another resource than {' or '.join(resources.addresses())}."
    return ""


def _ask(request: HttpRequest) -> HttpResponse:
    reply: HttpResponse = _Consent.as_view()(request)
    # Anyone can register any address, so nobody is sent to one without having chosen to go.
    if "Location" in reply:
        said = QueryDict(reply["Location"].partition("?")[2])
        return _refused(request, str(said.get("error_description") or said.get("error")))
    if not hasattr(reply, "context_data"):
        reply.status_code = 400
    return reply


def _answer(request: HttpRequest) -> HttpResponse:
    if not request.POST.get("request"):
        return _refused(request, "The form came without the application's request.")
    try:
        with transaction.atomic():
            reply: HttpResponse = _Consent.as_view()(request)
    except Refusal as refusal:
        messages.error(request, refusal.message)
        return leave_for(request, request.get_full_path())
    if "Location" not in reply:
        return leave_for(request, request.get_full_path())
    back = add_query_params(reply["Location"], {"iss": settings.PUBLIC_URL})
    # The content security policy keeps a form from leading off the site, but not a script.
    # Django's own redirects would refuse an application's scheme.
    if is_htmx(request):
        return HttpResponse(headers={"HX-Redirect": back})
    return HttpResponse(status=302, headers={"Location": back})


def _refused(request: HttpRequest, fault: str) -> HttpResponse:
    return render(request, "idp/oidc/error.html", {"fault": fault}, status=400)


class _Consent(AuthorizationView):  # type: ignore[misc]
    template_name = "oauth/consent.html"

    def get_context_data(self, **more: Any) -> dict[str, Any]:
        me, config = person(self.request), active()
        permits = connections.permits_in_force().filter(person=me).select_related("agent")
        address = self._request_info["redirect_uri"]
        return {
            **super().get_context_data(**more),
            "agents": [
                (permit.agent, [*menu(config, Caller(permit.agent, None, person=me)).values()])
                for permit in permits.order_by("agent")
            ],
            "scope": resources.SCOPE,
            "destination": redirects.destination_of(address),
            "is_on_this_computer": redirects.is_on_this_computer(address),
            "days": connections.MAX_CONNECTION_DAYS,
        }

    def form_valid(self, form: Any) -> HttpResponse:
        asked = self._request_info
        # Older clients name no resource. A token is never left without one.
        asked["resources"] = [each.rstrip("/") for each in asked["resources"]] or [
            resources.addresses()[0]
        ]
        reply: HttpResponse = super().form_valid(form)
        if grant_id := get_validator_context().grant_id:
            connections.connect(
                person(self.request),
                self.request.POST.get("agent", ""),
                grant_id=grant_id,
                client_id=asked["client_id"],
                client_name=Client.objects.get(id=asked["client_id"]).name,
                destination=redirects.destination_of(asked["redirect_uri"]),
            )
        return reply

    def form_invalid(self, form: Any) -> HttpResponse:
        raise Refusal("invalid_form", "That form was incomplete. Try again.")
