"""Two layers. The outer one sees a reply with all its cookies. The inner one is reached only by
someone who may still open the view, and a repeat gets nothing unless it comes that far.
"""

import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from approvals.access import sent_forms
from console.middleware import Handler
from console.repeats.results import WriteWatch, is_result
from console.repeats.submission import Submission, is_from_a_page
from console.views.errors import error_page

MAX_WAIT_SECONDS = 30
POLL_SECONDS = 0.05
# A page can be reloaded for as long as it is open. A redirect is over once it is followed.
PAGE_KEPT_FOR = timedelta(minutes=10)
REDIRECT_KEPT_FOR = timedelta(minutes=1)

STILL_RUNNING = (
    "That form is still being handled",
    "You had sent it already, and it was not done a second time. Reload in a minute.",
)
NO_LONGER_KEPT = (
    "That form was already sent",
    "It went through then, and was not done a second time. Its result is no longer kept. "
    "To do it again, open the form again.",
)


def answer_forms_once(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not is_from_a_page(request):
            return respond(request)
        form, deadline = Submission(request), time.monotonic() + MAX_WAIT_SECONDS
        while not sent_forms.begin(form.digest, page=form.page):
            encrypted = sent_forms.reply_to(form.digest)
            if encrypted is not None:
                first = form.decrypt(encrypted) if encrypted else None
                return _repeat(request, respond, first or error_page(request, 409, *NO_LONGER_KEPT))
            if time.monotonic() > deadline:
                return _repeat(request, respond, error_page(request, 409, *STILL_RUNNING))
            time.sleep(POLL_SECONDS)
        return _first(request, respond, form)

    return middleware


def _first(request: HttpRequest, respond: Handler, form: Submission) -> HttpResponseBase:
    # Django has turned any exception into a reply by here.
    with connection.execute_wrapper(watch := WriteWatch()):
        reply = respond(request)
    # A download is streamed, and leaves its page open to ask for another.
    if not isinstance(reply, HttpResponse) or not is_result(request, reply, changed=watch.changed):
        sent_forms.forget(form.digest)
        return reply
    kept_for = known_for = REDIRECT_KEPT_FOR
    if reply.status_code == 200:
        kept_for, known_for = PAGE_KEPT_FOR, settings.SESSION_LENGTH
    sent_forms.keep(
        form.digest, form.encrypt(reply), page=form.page, kept_for=kept_for, known_for=known_for
    )
    return reply


def _repeat(request: HttpRequest, respond: Handler, answer: HttpResponse) -> HttpResponseBase:
    stand_in = HttpResponse()
    # No view will run, and signing in has replaced the secret that the form's token matched.
    vars(request).update(stand_in=stand_in, csrf_processing_done=True)
    if (reply := respond(request)) is not stand_in:
        return reply
    answer["Idempotent-Replayed"] = "true"
    return answer


class StopRepeats(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        return getattr(request, "stand_in", None)
