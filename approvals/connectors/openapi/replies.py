"""An upstream's answer, whatever it holds, as text and JSON."""

import json
import math
from collections.abc import Iterable
from email.message import Message
from typing import Any

from approvals.connectors import transport
from approvals.connectors.protocol import Reply

MAX_QUOTED_CHARACTERS = 600
# Blanking a shorter value would garble the ordinary words that happen to hold it.
MIN_SECRET_CHARACTERS = 8

_TEXT_TYPES = ("json", "xml", "yaml", "javascript", "x-www-form-urlencoded", "ndjson")


class NotText(Exception):
    """Its text says what came instead."""


def text_of(answer: transport.Reply, secrets: Iterable[str]) -> str:
    """Some upstreams quote the credentials that they refuse, so those are blanked."""
    header = Message()
    header["Content-Type"] = answer.headers.get("content-type", "text/plain")
    media_type, charset = header.get_content_type(), header.get_content_charset("utf-8")
    is_text = media_type.startswith("text/") or media_type.endswith(_TEXT_TYPES)
    if answer.body and (not is_text or "gzip" in answer.headers.get("content-encoding", "")):
        kind = "compressed data" if is_text else media_type[:80]
        raise NotText(f"{len(answer.body):,} bytes of {kind}")
    try:
        text = answer.body.decode(charset, "replace")
    except (LookupError, ValueError):
        text = answer.body.decode("utf-8", "replace")
    for value in secrets:
        if len(value) >= MIN_SECRET_CHARACTERS:
            text = text.replace(value, "[redacted]")
    return text.removeprefix("\ufeff")


def reply_of(status: int, text: str) -> Reply:
    try:
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError):
        value = None
    return Reply(text, value, error=status >= 400, status=status)


def content_of(reply: Reply) -> Any:
    if reply.json is not None:
        return reply.json
    return {"text": reply.text} if reply.text.strip() else {}


def reference_in(reply: Reply) -> str:
    """The `id` at the top, or in the one object that wraps it, as in `{"refund": {"id": …}}`."""
    top = reply.json if isinstance(reply.json, dict) else {}
    inner = [held for held in top.values() if isinstance(held, dict) and "id" in held]
    found = (top if "id" in top or len(inner) != 1 else inner[0]).get("id")
    return str(found)[:255] if type(found) in (str, int) else ""


def in_words(reply: Reply) -> str:
    """The status, and the upstream's own explanation."""
    said = " ".join(dict.fromkeys(_explanations(reply.json, 3))) or reply.text
    quoted = " ".join(said[: 4 * MAX_QUOTED_CHARACTERS].split())[:MAX_QUOTED_CHARACTERS]
    if 300 <= (reply.status or 0) < 400:
        quoted = "a redirect, which is never followed. Check base_url."
    return f"HTTP {reply.status}: {quoted}" if quoted else f"HTTP {reply.status}."


def _explanations(value: Any, depth: int) -> Iterable[str]:
    """The sentences of an error, under the names that RFC 9457 and most services use."""
    if isinstance(value, str):
        yield value if value.endswith(".") else f"{value}."
    elif isinstance(value, list) and depth:
        for item in value[:5]:
            yield from _explanations(item, depth - 1)
    elif isinstance(value, dict) and depth:
        names = ("code", "issue", "title", "error", "message", "error_description", "detail")
        for name in (*names, "description", "errors", "details"):
            yield from _explanations(value.get(name) or None, depth - 1)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("every number must be finite")
    return number
