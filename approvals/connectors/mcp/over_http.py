"""Streamable HTTP: the SDK's transport, on a client that is bounded and reports what left."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp.client.streamable_http import streamable_http_client

from approvals.connectors.mcp import delivery
from approvals.connectors.mcp.delivery import MAX_REPLY_BYTES, TOO_LARGE, Delivery, Withheld
from approvals.connectors.mcp.secrets import Secrets, secrets_among
from approvals.connectors.mcp.shortcut import Shortcut
from approvals.connectors.transport import KEEP_ALIVE_SECONDS, proxy_address, retry_after, trusted

MAX_REDIRECTS = 3
# Some hosted servers put the key in the address, as one long step of its path.
_KEY_IN_PATH = re.compile("[^/]{32,}")


class HttpServer:
    is_program = False

    def __init__(self, url: str, token: str | None) -> None:
        self._url, self._token = url, token
        parts = urlsplit(url)
        in_query = secrets_among(dict(parse_qsl(parts.query)))
        in_path = _KEY_IN_PATH.findall(parts.path)
        self.secrets = Secrets([token or "", *in_query, *in_path])
        self.shortcut = Shortcut(url)

    def channel(self) -> "HttpChannel":
        return HttpChannel(self._url, self._token, self.shortcut)


class HttpChannel:
    ended = ""

    def __init__(self, url: str, token: str | None, shortcut: Shortcut) -> None:
        self._url, self._shortcut = url, shortcut
        # Not compressed, since a small compressed reply can unpack to any size.
        self._headers = {"User-Agent": "secondkey", "Accept-Encoding": "identity"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(
                transport=_Reporting(self._url, self._shortcut),
                headers=self._headers,
                timeout=None,  # each call has one deadline for all its steps
                max_redirects=MAX_REDIRECTS,
                trust_env=False,
            ) as client,
            streamable_http_client(
                self._url,
                http_client=client,
                max_sse_event_size=None,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def remark(self) -> str:
        return ""


class _Reporting(httpx2.AsyncHTTPTransport):
    def __init__(self, url: str, shortcut: Shortcut) -> None:
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE_SECONDS)
        super().__init__(verify=trusted(), limits=limits, proxy=proxy_address(url))
        # Where the last request was answered, after any redirect such as /mcp to /mcp/.
        self._endpoint = httpx2.URL(url)
        self._shortcut = shortcut

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = json.loads(await request.aread()) if request.method == "POST" else {}
        # Notifications, answers and event streams are nobody's delivery.
        report = delivery.current.get() if sent.keys() >= {"id", "method"} else Delivery()
        if report.is_write:
            request.url = self._endpoint

        async def trace(event: str, details: dict[str, Any]) -> None:
            starts = event.endswith("send_request_headers.started")
            if starts and details["request"].method != b"CONNECT":
                report.depart()

        request.extensions["trace"] = trace
        try:
            response = await super().handle_async_request(request)
        except Withheld:
            raise httpx2.RequestError("withheld") from None
        except (httpx2.ConnectError, httpx2.ProxyError) as error:
            report.trouble = f"no connection could be made ({error})"
            raise
        report.status, report.retry_after = response.status_code, retry_after(response.headers)
        if response.is_success and sent:
            self._endpoint = request.url
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            await response.aclose()
            report.trouble = "it compressed its reply, though it was asked not to"
            raise httpx2.ReadError(report.trouble)
        if sent.get("method") == "tools/call" and not report.is_write:
            self._shortcut.learn(request, sent["params"], response)
        response.stream = _Bounded(cast(httpx2.AsyncByteStream, response.stream), report)
        return response


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, report: Delivery) -> None:
        self._stream, self._report = stream, report

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                self._report.trouble = TOO_LARGE
                raise httpx2.ReadError(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
