"""`REDIS_URL`, read once. redis-py and Celery's kombu each understand only their own spelling."""

from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from redis import ConnectionPool, RedisError
from redis.connection import parse_url

_TLS_OPTIONS = (
    *("ssl_cert_reqs", "ssl_check_hostname", "ssl_ca_certs", "ssl_ca_path", "ssl_ca_data"),
    *("ssl_certfile", "ssl_keyfile", "ssl_password", "ssl_ciphers"),
)
# What kombu takes beside the address, and not in it.
_SOCKET_OPTIONS = (
    *("socket_timeout", "socket_connect_timeout", "socket_keepalive", "retry_on_timeout"),
    *("health_check_interval", "client_name"),
)


def checked(text: str) -> str:
    """The address as redis-py spells it. A `ValueError` says what it must be instead."""
    if not text.startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("start with redis://, rediss:// or unix://")
    try:
        address = urlsplit(text)
        address.port  # noqa: B018 - reading it checks it
    except ValueError:
        # The library's words could quote part of a password.
        raise ValueError(
            "look like redis://user:password@host:6379/0, with special characters percent-encoded"
        ) from None
    if address.scheme != "unix" and not (address.path.strip("/") or "0").isdecimal():
        raise ValueError("have only a database's number as its path")
    options = dict(parse_qsl(address.query))
    for name in (name for name in options if name.startswith("ssl_")):
        if address.scheme != "rediss":
            raise ValueError(f"start with rediss:// to use {name}")
        if name not in _TLS_OPTIONS:
            raise ValueError(f"not set {name}. Its TLS options are {', '.join(_TLS_OPTIONS)}")
    if "ssl_cert_reqs" in options:
        options["ssl_cert_reqs"] = options["ssl_cert_reqs"].lower().removeprefix("cert_")
    url = text.partition("?")[0] + (f"?{urlencode(options)}" if options else "")
    try:
        ConnectionPool.from_url(url).make_connection()  # connects to nothing yet
    except (TypeError, ValueError, RedisError) as error:
        raise ValueError(f"have only options that redis-py takes ({error})") from None
    return url


def broker_url(redis_url: str) -> str:
    """The same server and database as kombu spells them."""
    parts, scheme = _parts(redis_url), urlsplit(redis_url).scheme
    user, password = (quote(parts.get(name, ""), safe="") for name in ("username", "password"))
    sign_in = f"{user}:{password}@" if user or password else ""
    database = parts.get("db", 0)
    if scheme == "unix":
        return f"redis+socket://{sign_in}{quote(parts['path'])}?virtual_host={database}"
    host = parts.get("host", "localhost")
    host = f"[{host}]" if ":" in host else host
    url = f"{scheme}://{sign_in}{host}:{parts.get('port', 6379)}/{database}"
    if scheme == "redis":
        return url
    # Unlike redis-py, kombu does not check the server's certificate unless asked to.
    tls = {"ssl_cert_reqs": "required"} | {it: parts[it] for it in _TLS_OPTIONS if it in parts}
    return f"{url}?{urlencode(tls)}"


def broker_options(redis_url: str) -> dict[str, Any]:
    return {name: value for name, value in _parts(redis_url).items() if name in _SOCKET_OPTIONS}


def _parts(redis_url: str) -> dict[str, Any]:
    return dict(parse_url(redis_url))  # type: ignore[no-untyped-call]
