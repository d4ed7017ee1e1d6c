"""Calls an operation, and says what the answer proves."""

import os
import uuid
from typing import Any

from approvals.connectors.deadline import within
from approvals.connectors.openapi import replies
from approvals.connectors.openapi.auth import Credentials
from approvals.connectors.openapi.binding import Binding
from approvals.connectors.openapi.request import Request, build
from approvals.connectors.openapi.settings import OpenApiSettings
from approvals.connectors.protocol import (
    Call,
    Connector,
    NotSent,
    Outcome,
    Refused,
    Reply,
    Unavailable,
    Uncertain,
    not_found,
)
from approvals.connectors.transport import NoConnection, NoReply, Transport, retry_after
from approvals.connectors.transport import Reply as Answer

MAX_REPLY_BYTES = 4_000_000

# The upstream read the request and turned it down. Other 4xx, such as 408, 409, 423 and 499, can
# mean that this same write is under way or done.
_REFUSALS = frozenset({*range(400, 408), *range(410, 418), 422, 426, 428, 431, 451})


class OpenApiConnector(Connector):
    def __init__(self, settings: OpenApiSettings, base_url: str) -> None:
        self._settings, self._base_url = settings, base_url
        self._transport = Transport(base_url, MAX_REPLY_BYTES)
        self._credentials = Credentials(settings.auth, base_url)

    def check(self, call: Call) -> None:
        """Refuse what could never be sent, before a person is asked. The facts are the tool's."""
        _request(call, key="")

    def execute(self, call: Call) -> Outcome:
        with within(self._settings.timeout):
            try:
                request, signed = _request(call, call.key), self._credentials.headers()
                answer = self._send(request, signed)
            except Refused as refusal:
                return Outcome("failed", message=f"Nothing was sent. {refusal.message}")
            except Unavailable as error:
                raise NotSent(str(error)) from error
            except NoConnection as error:
                raise NotSent(f"The upstream was not reached: {error}.") from error
            except NoReply as error:
                raise Uncertain(f"The upstream may have acted, but {error}.") from error
        if answer.status == 401 and self._credentials.renew(signed):
            # A new attempt is checked and recorded like any other, so the retry is not made here.
            raise NotSent("The upstream refused the access token (HTTP 401), so it is renewed.")
        if answer.status == 429:
            raise NotSent("The upstream is busy (HTTP 429).", retry_after(answer.headers))
        try:
            reply = self._reply(answer, signed)
        except replies.NotText as instead:
            reply = replies.reply_of(answer.status, f"({instead})")
        return _outcome(answer.status, reply)

    def read(self, call: Call) -> Any:
        # A key that is new each time, so that no read is answered from an earlier one.
        request = _request(call, key=str(uuid.uuid4()))
        try:
            with within(self._settings.timeout):
                answer = self._send(request, signed := self._credentials.headers())
                if answer.status == 401 and self._credentials.renew(signed):
                    answer = self._send(request, signed := self._credentials.headers())
            if answer.status in (404, 410):
                raise not_found("such record")
            reply = self._reply(answer, signed)
        except (NoConnection, NoReply) as error:
            raise Unavailable(f"The upstream gave no usable answer: {error}.") from error
        except replies.NotText as instead:
            message = f"The upstream answered HTTP {answer.status} with {instead}, not text."
            raise Unavailable(message) from None
        if 200 <= answer.status < 300:
            return replies.content_of(reply)
        # Bad credentials are our trouble, and say nothing of the record.
        if answer.status in _REFUSALS - {401, 403, 407}:
            raise Refused("refused", f"The upstream answered {replies.in_words(reply)}")
        raise Unavailable(f"The upstream answered {replies.in_words(reply)}")

    def _send(self, request: Request, signed: dict[str, str]) -> Answer:
        usual = {
            "Accept": "application/json, */*;q=0.5",
            "Accept-Encoding": "identity",
            "User-Agent": "secondkey",
        }
        # Of two names that differ only in case, the later is kept.
        pairs = (usual | self._settings.headers | request.headers | signed).items()
        headers = dict({name.lower(): (name, value) for name, value in pairs}.values())
        url = self._base_url + request.target
        return self._transport.request(request.method, url, headers, request.body)

    def _reply(self, answer: Answer, signed: dict[str, str]) -> Reply:
        auth = self._settings.auth
        password = os.environ.get((auth and auth.password_env) or "", "").strip()
        secrets = [password, *(value.split()[-1] for value in signed.values())]
        return replies.reply_of(answer.status, replies.text_of(answer, secrets))


def _request(call: Call, key: str) -> Request:
    if call.operation is None:
        raise Unavailable(f"{call.tool} names no operation of the spec.")
    return build(Binding.model_validate(call.operation.binding), call.arguments, key)


def _outcome(status: int, reply: Reply) -> Outcome:
    if 200 <= status < 300:
        content = replies.content_of(reply)
        result = content if isinstance(content, dict) else {"value": content}
        return Outcome("succeeded", replies.reference_in(reply), result=result, reply=reply)
    if status in _REFUSALS:
        return Outcome("failed", message=replies.in_words(reply), reply=reply)
    raise Uncertain(f"The upstream may have acted. It answered {replies.in_words(reply)}", reply)
