"""HTTP for connectors: bounded in time and size, never repeated and never redirected."""

import math
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

from approvals.connectors.deadline import seconds_left

# Under the idle timeout of common servers: a write on a connection that the server is just
# closing could not be told from one that it received.
KEEP_ALIVE_SECONDS = 1.5
LONGEST_RETRY_AFTER = 3600


class NoConnection(Exception):
    """Nothing of the request left this machine."""


class NoReply(Exception):
    """The request may have arrived."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Arriving:
    status: int
    headers: Mapping[str, str]
    chunks: Iterator[bytes]


def retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        seconds = float(headers.get("retry-after", ""))
    except ValueError:
        return None
    return min(max(seconds, 0), LONGEST_RETRY_AFTER) if math.isfinite(seconds) else None


class Transport:
    """Use it inside `deadline.within`."""

    def __init__(self, base_url: str, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._pool = httpcore.ConnectionPool(
            ssl_context=trusted() if urlsplit(base_url).scheme == "https" else None,
            proxy=_proxy_for(base_url),
            max_connections=None,
            keepalive_expiry=KEEP_ALIVE_SECONDS,
            network_backend=_Backend(),
        )

    def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        with self.stream(method, url, headers, body) as reply:
            return Reply(reply.status, reply.headers, b"".join(reply.chunks))

    @contextmanager
    def stream(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> Iterator[Arriving]:
        """Leaving before the last chunk hangs up."""
        try:
            seconds_left()
        except TimeoutError:
            raise NoConnection("its time ran out before the request was made") from None
        try:
            with self._pool.stream(
                method, _whole(url), headers=list(headers.items()), content=body or None
            ) as response:
                chunks = self._bounded(response.iter_stream())
                yield Arriving(response.status, httpx.Headers(response.headers), chunks)
        except (httpcore.ConnectError, httpcore.ConnectTimeout, httpcore.ProxyError) as error:
            raise NoConnection(f"no connection could be made ({error})") from error
        except (httpcore.TimeoutException, TimeoutError) as error:
            raise NoReply("it did not answer in time") from error
        except (httpcore.NetworkError, httpcore.ProtocolError) as error:
            raise NoReply("the connection broke before a whole reply came") from error

    def _bounded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > self._most_bytes:
                raise NoReply(f"its reply is over {self._most_bytes:,} bytes")
            yield chunk


def _whole(url: str) -> httpcore.URL:
    """Left to itself, httpcore drops what follows a semicolon in the last part of a path."""
    parts = urlsplit(url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return httpcore.URL(
        scheme=parts.scheme, host=parts.hostname or "", port=parts.port, target=target
    )


@cache
def trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def proxy_address(url: str) -> str | None:
    """HTTPS_PROXY, for networks whose only way out is a proxy."""
    parts = urlsplit(url)
    address = getproxies().get("https")
    if parts.scheme != "https" or not address or proxy_bypass(parts.netloc):
        return None
    return address if "://" in address else f"http://{address}"


def _proxy_for(url: str) -> httpcore.Proxy | None:
    if not (address := proxy_address(url)):
        return None
    proxy = httpx.Proxy(address)
    return httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth)


class _Backend(httpcore.SyncBackend):
    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        try:
            return _Stream(super().connect_tcp(host, port, seconds_left()))
        except (TimeoutError, UnicodeError) as error:
            raise httpcore.ConnectError(error) from error


class _Stream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, seconds_left())

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        return _Stream(self._stream.start_tls(ssl_context, server_hostname, seconds_left()))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
