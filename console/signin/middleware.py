"""Ends sessions that are idle or old, and holds people back until they have a second factor."""

import time
from collections.abc import Callable

from django.conf import settings
from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse

from approvals.models import User
from console.access import is_background, is_htmx, leave_for, say_form_was_lost
from console.signin import second_factor, trail

ACTIVE_AT = "active_at"
LAPSED = {
    "idle": "You were signed out after a while without activity.",
    "too_old": "Your sign-in has run out. Sign in again to carry on.",
}

View = Callable[[HttpRequest], HttpResponse]


def end_lapsed_sessions(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if (person := _signed_in(request)) and (why := _lapse(request)):
            trail.signed_out(request, person, why)
            auth.logout(request)
            messages.info(request, LAPSED[why])
        return get_response(request)

    return middleware


def require_second_factor(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if (
            not settings.REQUIRE_SECOND_FACTOR
            or request.path.startswith("/accounts/")
            or not _signed_in(request)
            or second_factor.shown_in_session(request)
        ):
            return get_response(request)
        if is_background(request):
            return HttpResponse(status=204)
        say_form_was_lost(request)
        back = request.get_full_path() if request.method == "GET" and not is_htmx(request) else "/"
        return leave_for(request, second_factor.confirm_url(request, back))

    return middleware


def _signed_in(request: HttpRequest) -> User | None:
    # Agents send no cookie, and their calls should not touch the session.
    if settings.SESSION_COOKIE_NAME in request.COOKIES and isinstance(request.user, User):
        return request.user
    return None


def _lapse(request: HttpRequest) -> str:
    """Why this session is over, if it is. Otherwise note the activity."""
    now, patience = time.time(), settings.IDLE_TIMEOUT.total_seconds()
    signed_in_at = request.session.get(trail.SIGNED_IN_AT, 0)
    idle = now - max(signed_in_at, request.session.get(ACTIVE_AT, 0))
    if idle > patience:
        return "idle"
    if now - signed_in_at > settings.SESSION_LENGTH.total_seconds():
        return "too_old"
    # Written now and then, so that most requests only read the session.
    if idle > patience / 30 and not is_background(request):
        request.session[ACTIVE_AT] = now
    return ""
