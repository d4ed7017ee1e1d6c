"""Who may open which page. A view that declares nothing is closed to everyone."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.text import get_text_list
from django_htmx.http import HttpResponseClientRedirect

from approvals.audit.record import record
from approvals.models import Role, User
from approvals.policy.menu import in_console

View = TypeVar("View", bound=Callable[..., HttpResponseBase])

EVERY_ROLE = tuple(Role)
# Agents and providers prove who they are with each call, and have no session.
AGENT_PATHS = ("/api/", "/mcp")
LOST_A_FORM = "lost_a_form"
FORM_WAS_LOST = (
    "What you last sent was not saved, and nothing was decided, because you had to show who you "
    "are first. It needs to be sent again."
)
_SELF_GUARDED_MODULES = ("allauth.", "agents_api.", "console.signin.")
_PUBLIC, _SIGNED_IN = "public", "signed in"


def roles(*allowed: str) -> Callable[[View], View]:
    """Open a view to people who hold any of these roles."""
    return lambda view: _declare(view, tuple(Role(role) for role in allowed))


def signed_in(view: View) -> View:
    """Open a view to anyone who is signed in, even with no role."""
    return _declare(view, _SIGNED_IN)


def public(view: View) -> View:
    return _declare(view, _PUBLIC)


def _declare(view: View, access: str | tuple[Role, ...]) -> View:
    vars(view)["access"] = access
    return view


def may_open(person: User, view: Callable[..., Any]) -> bool:
    access = getattr(view, "access", ())
    return access in (_PUBLIC, _SIGNED_IN) or person.has_role(*access)


def person(request: HttpRequest) -> User:
    """The signed-in person, in a view that is not public."""
    assert isinstance(request.user, User)
    return request.user


def is_htmx(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


def is_background(request: HttpRequest) -> bool:
    return request.headers.get("X-Background") == "1"


def is_repeat(request: HttpRequest) -> bool:
    """Whether `console.repeats` has seen this very form before."""
    return hasattr(request, "stand_in")


def leave_for(request: HttpRequest, url: str) -> HttpResponse:
    """A redirect that replaces the whole page, even when a fragment was asked for."""
    if is_htmx(request):
        return HttpResponseClientRedirect(url)
    return HttpResponseRedirect(url)


def say_form_was_lost(request: HttpRequest) -> None:
    """For a request that is sent off to sign in or to confirm. Signing in says it again."""
    if request.method == "POST" and not is_background(request) and not is_repeat(request):
        messages.error(request, FORM_WAS_LOST)
        request.session[LOST_A_FORM] = not request.user.is_authenticated


def record_refusal(request: HttpRequest) -> None:
    if not is_background(request):
        route = request.resolver_match.view_name if request.resolver_match else ""
        detail = {"route": route, "method": request.method}
        record("access.refused", actor=person(request).actor, detail=detail)


class AccessMiddleware(MiddlewareMixin):
    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *_: Any
    ) -> HttpResponse | None:
        access = getattr(view, "access", None)
        if access == _PUBLIC or (access is None and _guards_itself(request, view)):
            return None
        if not isinstance(request.user, User):
            say_form_was_lost(request)
            return leave_for(request, redirect_to_login(_page_of(request)).url)
        if may_open(request.user, view):
            return None
        if request.path_info == "/" and in_console(request.user).permitted:
            # Someone who only asks has no queue to start at.
            return leave_for(request, reverse("asking:index"))
        record_refusal(request)
        if not access:
            raise PermissionDenied("This page is not open to any role.")
        needed = get_text_list([role.value for role in access])
        raise PermissionDenied(f"This needs the {needed} role. An admin can give you a role.")

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        # Back must not bring up a case that has since been decided, or one after signing out.
        is_page = response.get("Content-Type", "").startswith("text/html")
        if is_page and "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response


def _guards_itself(request: HttpRequest, view: Callable[..., Any]) -> bool:
    return request.path_info.startswith(AGENT_PATHS) or view.__module__.startswith(
        _SELF_GUARDED_MODULES
    )


def _page_of(request: HttpRequest) -> str:
    """Where to come back to after signing in: the page, never a fragment or a form's target."""
    if request.method == "GET" and not is_htmx(request):
        return request.get_full_path()
    try:
        page = urlsplit(request.headers.get("HX-Current-URL") or request.headers.get("Referer", ""))
    except ValueError:
        return "/"
    return f"{page.path or '/'}?{page.query}".removesuffix("?")
