"""The SDK's requests, carried by our own transport so that they keep to its deadline."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

import stripe

from approvals.connectors.deadline import within
from approvals.connectors.transport import Transport

MAX_REPLY_BYTES = 8_000_000

_step: ContextVar[str] = ContextVar("step")

stripe.enable_telemetry = False


class Wire(stripe.HTTPClient):
    name = "httpcore"

    def __init__(self, base_url: str) -> None:
        super().__init__()
        self.base_url = base_url
        self._transport = Transport(base_url, MAX_REPLY_BYTES)

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: Any = None,
        **_: Any,
    ) -> tuple[str, int, Mapping[str, str]]:
        sent = dict(headers or {})
        # Stripe's request log shows this, which tells an operator why each call was made.
        sent["User-Agent"] += f" secondkey step/{_step.get()}"
        reply = self._transport.request(method.upper(), url, sent, (post_data or "").encode())
        return reply.body.decode(errors="replace"), reply.status, reply.headers


@contextmanager
def step(name: str, timeout: timedelta) -> Iterator[None]:
    """Everything inside shares one timeout."""
    token = _step.set(name)
    try:
        with within(timeout):
            yield
    finally:
        _step.reset(token)
