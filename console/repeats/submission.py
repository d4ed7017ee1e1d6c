"""What makes two requests the same form, and the encryption of the reply that they share."""

import hashlib
import json
from base64 import b64decode, b64encode, urlsafe_b64encode
from functools import partial

from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac

from console.access import AGENT_PATHS, is_htmx

TOKEN_FIELD = "csrfmiddlewaretoken"
# console.js raises it when a form that stays on its page is sent again on purpose.
ROUND_HEADER = "X-Form-Round"


def is_from_a_page(request: HttpRequest) -> bool:
    """Django masks the CSRF token anew each time it renders a page, so the token names the page.

    A script that sends the cookie's own, shorter value names none, and means each request.
    """
    return (
        request.method == "POST"
        and not request.path_info.startswith(AGENT_PATHS)
        and len(request.POST.get(TOKEN_FIELD, "")) == CSRF_TOKEN_LENGTH
    )


class Submission:
    """The token is stored nowhere, so the database and the secret key together open no reply."""

    def __init__(self, request: HttpRequest) -> None:
        fields = [*sorted(request.POST.lists()), *_files_in(request)]
        form_round = request.headers.get(ROUND_HEADER)
        sent = json.dumps([request.get_full_path(), fields, is_htmx(request), form_round])
        self.digest = _keyed("digest", sent).hex()
        self.page = _keyed("page", request.POST[TOKEN_FIELD]).hex()
        self._cipher = Fernet(urlsafe_b64encode(_keyed("reply", sent)))
        self._sender = {
            name: request.COOKIES.get(name, "")
            for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
        }

    def encrypt(self, reply: HttpResponse) -> bytes:
        # Signing in changes the cookies, and a second click may come before or after they arrive.
        changed = {name: reply.cookies[name].value for name in self._sender.keys() & reply.cookies}
        kept = {
            "senders": [self._sender, self._sender | changed],
            "status": reply.status_code,
            "headers": dict(reply.headers),
            "cookies": [(name, each.value, dict(each)) for name, each in reply.cookies.items()],
            "content": b64encode(reply.content).decode(),
        }
        return self._cipher.encrypt(json.dumps(kept).encode())

    def decrypt(self, encrypted: bytes) -> HttpResponse | None:
        """None if the reply went to another session."""
        kept = json.loads(self._cipher.decrypt(encrypted))
        if self._sender not in kept["senders"]:
            return None
        location = kept["headers"].get("Location")
        kind = partial(HttpResponseRedirect, location) if location else HttpResponse
        content = b64decode(kept["content"])
        reply = kind(content=content, status=kept["status"], headers=kept["headers"])
        for name, value, attributes in kept["cookies"]:
            reply.cookies[name] = value
            reply.cookies[name].update(attributes)
        return reply


def _files_in(request: HttpRequest) -> list[tuple[str, list[str]]]:
    """By their digests: another file from the same page is another form."""
    found = []
    for name in sorted(request.FILES):
        for file in request.FILES.getlist(name):
            found.append((name, [hashlib.sha256(file.read()).hexdigest()]))
            file.seek(0)
    return found


def _keyed(purpose: str, text: str) -> bytes:
    return salted_hmac(f"secondkey.sent_form.{purpose}", text, algorithm="sha256").digest()
