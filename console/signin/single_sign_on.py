"""OpenID Connect through allauth, with the provider's groups deciding roles and teams."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_GET
from requests.exceptions import SSLError

from approvals.access.people import uses_single_sign_on
from approvals.access.single_sign_on import admit
from approvals.models import User
from approvals.values.errors import Forbidden, Refusal
from approvals.values.redaction import storable_text
from console.signin import second_factor, trail

logger = logging.getLogger(__name__)

# A network failure, or a discovery document that is not one.
PROVIDER_FAULTS = (OSError, KeyError)
SILENT = "The single sign-on provider did not answer. Try again."
UNTRUSTED = (
    "No secure connection could be made to the single sign-on provider. An admin should check "
    "that this server trusts its certificate."
)
CONFIRMING = "confirming_by_provider"


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        answers = sociallogin.account.extra_data
        claims = answers.get("id_token", {}) | answers.get("userinfo", {})
        auth_time = _auth_time(answers)
        try:
            person = admit(
                sociallogin.account.uid,
                roles=roles_from(claims),
                teams=_given_by(claims, settings.OIDC_TEAM_GROUPS),
                name=str(claims.get("preferred_username") or ""),
                email=str(claims.get("email") or ""),
                full_name=storable_text(str(claims.get("name") or "")),
            )
            if request.session.pop(CONFIRMING, False):
                _check_confirmation(request, person, auth_time)
        except Refusal as refusal:
            trail.failed(request, refusal.code, refusal.extra.get("person"))
            raise ImmediateHttpResponse(_refused(request, refusal.message, 403)) from None
        sociallogin.state["auth_time"] = auth_time
        sociallogin.user = person
        sociallogin.account = SocialAccount.objects.get(user=person)
        sociallogin.state["process"] = AuthProcess.LOGIN

    def on_authentication_error(self, request: HttpRequest, provider: Any, **why: Any) -> None:
        logger.warning("Single sign-on failed: %s", why["exception"] or why["error"])
        trail.failed(request, "single_sign_on")
        message = "Single sign-on was cancelled, took too long or was refused. Try again."
        raise ImmediateHttpResponse(_refused(request, message, 401))


def _auth_time(answers: dict[str, Any]) -> float:
    """When the provider last made the person prove who they are. 0 if it does not say."""
    said = answers.get("id_token", {}).get("auth_time")
    return said if isinstance(said, int | float) else 0


def _check_confirmation(request: HttpRequest, person: User, auth_time: float) -> None:
    if person != request.user:
        raise Forbidden(
            "another_person",
            "Single sign-on named someone else, so it did not confirm that it is you. Try again "
            "with your own account, or sign out first.",
            person=request.user if isinstance(request.user, User) else None,
        )
    if not second_factor.is_recent(auth_time):
        raise Forbidden(
            "not_asked_again",
            "Single sign-on did not show that you have just signed in there, so it did not confirm "
            "that it is you. Sign out there and try again. If it keeps happening, the provider "
            "must honour prompt=login and send auth_time.",
            person=person,
        )


def roles_from(claims: dict[str, Any]) -> list[str]:
    return _given_by(claims, settings.OIDC_ROLE_GROUPS)


def _given_by(claims: dict[str, Any], groups_for: dict[str, list[str]]) -> list[str]:
    """The claim is found by its whole name, or by a dotted path such as `realm_access.roles`."""
    found: Any = claims
    name = settings.OIDC_GROUPS_CLAIM
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    groups = found if isinstance(found, list) else [found]
    return [given for given, wanted in groups_for.items() if any(it in groups for it in wanted)]


@require_GET
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    # allauth would pass a link's own scope and parameters on to the provider.
    kept = QueryDict(mutable=True)
    kept["next"] = request.GET.get("next", "")
    confirming = isinstance(request.user, User) and uses_single_sign_on(request.user)
    request.session[CONFIRMING] = confirming
    if confirming:
        kept["auth_params"] = "prompt=login&max_age=0"
    request.GET = kept  # type: ignore[assignment]
    return _through(oidc.login, request, provider_id)


@require_GET
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through(oidc.callback, request, provider_id)


@login_required
def again(request: HttpRequest) -> HttpResponse:
    """A page with a link, since the content security policy keeps forms from leaving the site."""
    return render(request, "account/single_sign_on_again.html")


def _through(view: Any, request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        response: HttpResponse = view(request, provider_id)
    except PROVIDER_FAULTS as error:
        logger.warning("The single sign-on provider gave no usable answer: %r", error)
        return _refused(request, UNTRUSTED if isinstance(error, SSLError) else SILENT, 502)
    return response


def _refused(request: HttpRequest, message: str, status: int) -> HttpResponse:
    return render(request, "account/refused.html", {"message": message}, status=status)
