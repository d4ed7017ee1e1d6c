"""The connector for users' own systems: signed JSON, posted to `{base_url}/{tool}/{step}`."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from approvals.connectors.deadline import within
from approvals.connectors.http import replies
from approvals.connectors.http.replies import Unreadable, parse
from approvals.connectors.protocol import (
    Call,
    CannotList,
    Checked,
    Connector,
    NotSent,
    Outcome,
    ProviderEffect,
    Refused,
    Unavailable,
    Uncertain,
    Undo,
    not_found,
)
from approvals.connectors.settings import secret
from approvals.connectors.transport import NoConnection, NoReply, Reply, Transport, retry_after

MAX_REPLY_BYTES = 1_000_000
MAX_PAGES = 10_000


class HttpConnector(Connector):
    def __init__(self, base_url: str, secret_env: str, timeout: timedelta) -> None:
        self._base_url, self._timeout = base_url, timeout
        self._transport = Transport(base_url, MAX_REPLY_BYTES)
        try:
            self._signer = Webhook(secret(secret_env))
        except (ValueError, EmptyWebhookSecretError):
            raise Unavailable(f"{secret_env} must be whsec_ and then base64.") from None

    def read(self, call: Call) -> dict[str, Any]:
        with _or_unavailable():
            return parse(replies.Result, _unless_refused(self._post("read", call))).root

    def check(self, call: Call) -> Checked:
        with _or_unavailable():
            body = _unless_refused(self._post("check", call))
            found = parse(replies.Check, body)
            if call.customer is not None and found.customer != call.customer:
                raise not_found("such target")
            if call.tool == "refund_payment":
                found.facts |= parse(replies.RefundCheck, body).facts.model_dump()
        return Checked(found.target, found.customer or None, found.facts, found.pinned, found.url)

    def execute(self, call: Call) -> Outcome:
        try:
            reply = self._post("execute", call)
            if reply.status == 429:
                raise NotSent("The provider is busy (HTTP 429).", retry_after(reply.headers))
            return _outcome(_ok(reply))
        except NoConnection as error:
            raise NotSent(f"The provider was not reached: {error}.") from error
        except (NoReply, Unreadable) as error:
            raise Uncertain(f"The provider may have acted, but {error}.") from error

    def lookup(self, call: Call) -> Outcome | None:
        with _or_unavailable():
            body = _ok(self._post("lookup", call))
            return None if parse(replies.Lookup, body).status == "absent" else _outcome(body)

    def effects(self, tool: str, since: datetime, until: datetime) -> Iterator[ProviderEffect]:
        period = {
            "since": since.astimezone(UTC).isoformat(),
            "until": until.astimezone(UTC).isoformat(),
        }
        cursor: str | None = None
        seen: set[str] = set()
        while len(seen) < MAX_PAGES:
            with _or_unavailable():
                asked = {**period, "cursor": cursor}
                reply = self._post("list", Call(tool, asked), **asked)
                if cursor is None and reply.status in (404, 405, 501):
                    raise CannotList(f"It has no list step (HTTP {reply.status}).")
                page = parse(replies.Page, _ok(reply))
            for item in page.items:
                yield ProviderEffect(**{**dict(item), "action_id": item.action_id or None})
            if not (cursor := page.next_cursor):
                return
            if cursor in seen:
                break
            seen.add(cursor)
        raise Unavailable(f"The provider's list repeats a cursor or is over {MAX_PAGES:,} pages.")

    def _post(self, step: str, call: Call, **more: Any) -> Reply:
        # The signature covers only the body, so the body repeats what the path says.
        body = json.dumps(
            {
                "version": 1,
                "tool": call.tool,
                "step": step,
                "action_id": call.action_id,
                "arguments": call.arguments,
                "customer": call.customer,
                **({"pinned": call.pinned} if call.pinned else {}),
                **({"recipient": call.recipient} if call.tool == "send_document" else {}),
                **more,
            }
        )
        message_id, now = f"msg_{secrets.token_hex(12)}", datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "secondkey",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body),
        }
        if step == "execute":
            headers["Idempotency-Key"] = call.key
        url = f"{self._base_url}/{call.tool}/{step}"
        with within(self._timeout):
            return self._transport.request("POST", url, headers, body.encode())


@contextmanager
def _or_unavailable() -> Iterator[None]:
    try:
        yield
    except (NoConnection, NoReply, Unreadable) as error:
        raise Unavailable(f"The provider gave no usable answer: {error}.") from error


def _ok(reply: Reply) -> bytes:
    if reply.status == 200:
        return reply.body
    hint = ""
    if 300 <= reply.status < 400:
        hint = ", and redirects are not followed"
    elif reply.status in (401, 403):
        hint = ", so check that both sides have the same secret and the right time"
    raise Unreadable(f"it answered HTTP {reply.status}{hint}")


def _unless_refused(reply: Reply) -> bytes:
    if reply.status == 422:
        refusal = parse(replies.Refusal, reply.body)
        raise Refused(refusal.code, refusal.message)
    return _ok(reply)


def _outcome(body: bytes) -> Outcome:
    said = parse(replies.OutcomeReply, body)
    undo = Undo(**dict(said.undo)) if said.undo else None
    return Outcome(said.status, said.reference, said.message, said.result, undo)
