"""What every page needs before its view runs."""

from collections.abc import Callable, Iterator
from functools import cache
from urllib.parse import unquote
from zoneinfo import available_timezones

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone

from approvals.values.redaction import excerpt, is_storable
from console.access import AGENT_PATHS
from console.spreadsheets.tables import MAX_FILE_BYTES
from console.views.errors import Resent, error_page

Handler = Callable[[HttpRequest], HttpResponseBase]

ZONE_COOKIE = "zone"
_zones = cache(available_timezones)


def refuse_large_forms(respond: Handler) -> Handler:
    """By the length that a request states, before any of it is read."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        length = request.headers.get("Content-Length", "")
        is_too_large = length.isdecimal() and int(length) > settings.FILE_UPLOAD_MAX_MEMORY_SIZE
        if is_too_large and not request.path_info.startswith(AGENT_PATHS):
            return error_page(
                request,
                413,
                "That is too large",
                f"A file may have at most {MAX_FILE_BYTES >> 20} MB. Nothing was changed. Go back, "
                "and send it in parts.",
            )
        return respond(request)

    return middleware


def refuse_unstorable_input(respond: Handler) -> Handler:
    """PostgreSQL cannot hold NUL or a lone surrogate, so no view is handed one."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith(AGENT_PATHS):
            for place, text in _inputs(request):
                if not is_storable(text):
                    return error_page(
                        request,
                        400,
                        "That holds a character we cannot store",
                        f"{excerpt(place, 100)} holds an invisible character, such as NUL, "
                        "which usually comes from pasting. Nothing was changed. "
                        "Send the text without it.",
                        resend=_without_unstorable(request),
                    )
        return respond(request)

    return middleware


def _inputs(request: HttpRequest) -> Iterator[tuple[str, str]]:
    yield "The address", request.path_info
    for name, value in request.COOKIES.items():
        yield f"The cookie “{name}”", value
    for fields in (request.GET, request.POST):
        for name, values in fields.lists():
            yield f"The field “{name}”", "".join([name, *values])


def _without_unstorable(request: HttpRequest) -> list[Resent]:
    """The form as it was sent, with its own CSRF token, so that no typed text is lost."""
    fields = [
        Resent(_storable(name), _storable(value), is_mended=not is_storable(value))
        for name, values in request.POST.lists()
        for value in values
    ]
    # A password is never written into a page.
    if request.path_info.startswith("/accounts/") or not any(f.is_mended for f in fields):
        return []
    return fields


def _storable(text: str) -> str:
    return text if is_storable(text) else "".join(filter(is_storable, text))


def use_own_time_zone(respond: Handler) -> Handler:
    """Times follow the person's chosen zone, or else their browser's."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(AGENT_PATHS):
            return respond(request)
        chosen = getattr(request.user, "time_zone", "")
        browsers = unquote(request.COOKIES.get(ZONE_COOKIE, ""))
        with timezone.override(next((z for z in (chosen, browsers) if z in _zones()), "UTC")):
            return respond(request)

    return middleware
