"""What the operator sets through the environment, checked once and with a plain message."""

import base64
import os
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from console.site import redis_address
from console.stack.folder import DataFolder

DEFAULT_PORT = 8000
MAX_NAME_CHARACTERS = 40


def text(variable: str, default: str = "") -> str:
    return os.environ.get(variable, "").strip() or default


def count(variable: str, default: int) -> int:
    value = text(variable, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{variable} must be a whole number above 0, not {value!r}.")
    return int(value)


def choice(variable: str, *choices: str) -> str:
    """One of `choices`; the first is the default."""
    value = text(variable, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{variable} must be one of {', '.join(choices)}: {value!r}.")
    return value


def public_url(folder: DataFolder) -> str:
    """The origin as a browser sends it: lower case, with no default port and no final slash."""
    last_served = folder.read("address") or f"http://127.0.0.1:{DEFAULT_PORT}"
    value = text("SECONDKEY_PUBLIC_URL", last_served)
    problem = ImproperlyConfigured(
        "SECONDKEY_PUBLIC_URL must be a scheme and a host with no path, "
        f"such as https://secondkey.example.com, not {value!r}."
    )
    try:
        url = urlsplit(value.lower().rstrip("/"))
        port = url.port
    except ValueError:
        raise problem from None
    default_port = {"http": 80, "https": 443}.get(url.scheme)
    if not (default_port and url.hostname) or url.path or url.query or url.fragment or url.username:
        raise problem
    host = url.netloc.removesuffix(f":{port}") if port == default_port else url.netloc
    return f"{url.scheme}://{host}"


def signing_key(folder: DataFolder) -> str:
    value = folder.secret("SECONDKEY_SIGNING_KEY")
    try:
        valid = not value or len(base64.b64decode(value, validate=True)) == 32
    except ValueError:
        valid = False
    if not valid:
        raise ImproperlyConfigured(
            "SECONDKEY_SIGNING_KEY must be 32 bytes in base64. `openssl rand -base64 32` makes one."
        )
    return value


def database(folder: DataFolder) -> dict[str, Any]:
    url = text("DATABASE_URL", folder.database_url)
    problem = ImproperlyConfigured(
        "DATABASE_URL must look like postgresql://user:password@host:5432/name, "
        "with special characters percent-encoded."
    )
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(url))
    except ValueError:
        raise problem from None
    if config["ENGINE"] != "django.db.backends.postgresql" or not config["NAME"]:
        raise problem
    config["ENGINE"] = "console.site.database"
    if url == folder.database_url:
        config["PORT"] = 5432  # part of the socket's name, which PGPORT must not change
    pool = {
        "min_size": 1,
        "max_size": count("SECONDKEY_DATABASE_CONNECTIONS", 20),
        "timeout": 10,
        "max_idle": 60,
        # Retries back off without limit. Giving up early lets the next request try afresh.
        "reconnect_timeout": 2,
    }
    # After a failover the old server may vanish without a word.
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}
    config["OPTIONS"] = {**patience, **config.get("OPTIONS", {}), "pool": pool}
    return config


def redis_url(folder: DataFolder) -> str:
    try:
        return redis_address.checked(text("REDIS_URL", folder.redis_url))
    except ValueError as problem:
        raise ImproperlyConfigured(f"REDIS_URL must {problem}.") from None


def name() -> str:
    """What this install is called on every page, such as Live or Test."""
    value = " ".join(text("SECONDKEY_ENVIRONMENT").split())
    if len(value) > MAX_NAME_CHARACTERS or not value.isprintable():
        raise ImproperlyConfigured(
            f"SECONDKEY_ENVIRONMENT must be up to {MAX_NAME_CHARACTERS} visible characters, "
            f"such as Live or Test, not {value!r}."
        )
    return value
