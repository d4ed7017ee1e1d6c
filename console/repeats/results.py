"""Which replies are a result. After any other, the same form is tried afresh."""

import re
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse

_WRITE = re.compile(r'(?:INSERT INTO|UPDATE|DELETE FROM)\s+"?(\w+_\w+)')
# A refusal or a preview writes to these too.
_BOOKKEEPING = {
    "approvals_event",
    "approvals_presence",
    "approvals_signincounter",
    "django_session",
}


class WriteWatch:
    """For `connection.execute_wrapper`. Notes whether a request changed anything."""

    changed = False

    def __call__(self, execute: Callable[..., Any], sql: str, *more: Any) -> Any:
        # The first table tells: one statement inserts an event and all that hangs on it.
        for write in map(_WRITE.search, sql.split(";")):
            if write and write[1] not in _BOOKKEEPING:
                self.changed = True
        return execute(sql, *more)


def is_result(request: HttpRequest, reply: HttpResponse, *, changed: bool) -> bool:
    if reply.status_code >= 400:
        return False
    if reply.status_code == 200:
        # A page that changed nothing is a preview, or a form with its mistakes marked.
        return changed
    return all(message.level < messages.ERROR for message in messages.get_messages(request))
