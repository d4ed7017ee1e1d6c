"""Error pages that say what happened and what to do."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import BadRequest, RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.http import escape_leading_slashes

from approvals.runtime.database_trouble import trouble_behind
from console.access import is_htmx


class Resent(NamedTuple):
    """A field of a refused form that the error page offers to send again."""

    name: str
    value: str
    is_mended: bool


def error_page(
    request: HttpRequest,
    status: int,
    title: str,
    advice: str,
    *,
    in_shell: bool = False,
    resend: Sequence[Resent] = (),
) -> HttpResponse:
    """Outside the shell it needs no session and no database, either of which may be the fault."""
    if is_htmx(request):
        return HttpResponse(f"{title}. {advice}", "text/plain; charset=utf-8", status)
    in_shell = in_shell and hasattr(request, "user") and request.user.is_authenticated
    context = {
        "layout": "base.html" if in_shell else "bare.html",
        "status": status,
        "title": title,
        "advice": advice,
        "resend": resend,
        "address": escape_leading_slashes(request.get_full_path()),
    }
    page = render_to_string("errors/error.html", context, request if in_shell else None)
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "Check the address. If it is right, an admin should check SECONDKEY_PUBLIC_URL."
    if isinstance(exception, BadRequest):
        advice = str(exception)
    elif isinstance(exception, RequestDataTooBig | TooManyFieldsSent):
        advice = "The form was too large. Nothing was changed. Go back and send less at once."
    return error_page(request, 400, "We could not read that request", advice)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = str(exception) or "Your roles do not allow this. An admin can give you a role."
    return error_page(request, 403, "You do not have access", advice, in_shell=True)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = (
        "Nothing was changed. Reload the page and try again. If it keeps happening, allow cookies "
        "for this site, and have an admin check that SECONDKEY_PUBLIC_URL is the address you use."
    )
    return error_page(request, 403, "That form is out of date", advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "Check the address, or search the queue by action, payment or customer."
    return error_page(request, 404, "There is nothing at this address", advice, in_shell=True)


def server_error(request: HttpRequest) -> HttpResponse:
    advice = (
        "If you were deciding an action, open it again to see whether your decision counted. "
        "Trying twice never runs it twice."
    )
    if trouble := trouble_behind(sys.exception()):
        advice = f"Wait a moment, and tell an admin if it lasts. {advice}"
        return error_page(request, 503, f"The database {trouble}", advice)
    advice = f"The fault is in the server's log. {advice}"
    return error_page(request, 500, "Something went wrong on our side", advice)
