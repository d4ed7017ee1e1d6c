"""Gives each request an id, which its log lines and its reply carry, and logs it when it ends."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Any

from structlog.contextvars import bound_contextvars

from console.site.probes import PROBES

logger = logging.getLogger(__name__)

REQUEST_ID = re.compile(rb"[\w-]{8,64}")

# A thread may be named after a person, and no erasure reaches this log.
_THREAD = re.compile(r"^(/api/v1/threads/).*?(?=(/transcript)?$)", re.DOTALL)


class RequestLog:
    def __init__(self, app: Callable[..., Awaitable[None]]) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = dict(scope["headers"])
        given = headers.get(b"x-request-id", b"")
        request_id = given.decode() if REQUEST_ID.fullmatch(given) else secrets.token_hex(12)
        started, status = time.perf_counter(), 500

        async def send_with_id(message: Any) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                named = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                message = {**message, "headers": named}
            await send(message)

        with bound_contextvars(request_id=request_id):
            try:
                await self.app(scope, receive, send_with_id)
            finally:
                path = _THREAD.sub(r"\1-", scope["path"])
                polling = path in PROBES or b"x-background" in headers
                routine = polling or path.startswith("/static/")
                logger.log(
                    logging.DEBUG if routine and status < 400 else logging.INFO,
                    "request",
                    extra={
                        "method": scope["method"],
                        "path": path[:200],  # no query: it may hold a token or a name
                        "status": status,
                        "ms": round((time.perf_counter() - started) * 1000, 1),
                        "client": (scope.get("client") or [None])[0],
                    },
                )
