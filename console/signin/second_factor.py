"""Whether the person at the keyboard has just shown an authenticator app's code or a passkey."""

import time
from urllib.parse import urlencode

from allauth.account.authentication import get_authentication_records
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from console.signin import trail

RECENT_SECONDS = 300
# A recovery code lets someone back in, but is no proof that they hold their device.
DEVICES = (Authenticator.Type.TOTP, Authenticator.Type.WEBAUTHN)


def is_recent(moment: float) -> bool:
    """Either way round, since a provider's clock may be ahead of ours."""
    return abs(time.time() - moment) < RECENT_SECONDS


def confirmed_recently(request: HttpRequest) -> bool:
    return any(
        step["method"] == "mfa" and step["type"] in DEVICES and is_recent(step["at"])
        for step in get_authentication_records(request, request.user)
    )


def shown_in_session(request: HttpRequest) -> bool:
    """A session that began with a password alone does not gain from a factor added elsewhere."""
    methods = {step["method"] for step in get_authentication_records(request, request.user)}
    if "socialaccount" in methods and settings.OIDC_CHECKS_SECOND_FACTOR:
        return True
    shown = "mfa" in methods or request.session.get(trail.ADDED_DEVICE)
    return bool(shown and devices_of(request))


def devices_of(request: HttpRequest) -> set[str]:
    held = Authenticator.objects.filter(user_id=request.user.pk, type__in=DEVICES)
    return set(held.values_list("type", flat=True))


def confirm_url(request: HttpRequest, next_url: str) -> str:
    """Where to confirm and come back. Someone with no second factor is sent to add one."""
    devices = devices_of(request)
    if not devices:
        return reverse("mfa_index")
    by_code = Authenticator.Type.TOTP in devices
    page = reverse("mfa_reauthenticate" if by_code else "mfa_reauthenticate_webauthn")
    return f"{page}?{urlencode({'next': next_url})}"
