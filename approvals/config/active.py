"""Configurations from the database. A version never changes, so each is parsed once."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache

from approvals.config import format_1
from approvals.config.resolved import Config
from approvals.config.stored import from_stored
from approvals.connectors.registry import close_all_but
from approvals.models import ConfigVersion
from approvals.models.statements import Query

NEWEST = "SELECT number, digest FROM approvals_configversion ORDER BY number DESC LIMIT 1"
_NEWEST = Query(NEWEST)
_EMPTY = Config()


class _Held(threading.local):
    is_holding = False
    config: Config | None = None


_held = _Held()
_last_seen = _EMPTY


def active() -> Config:
    """Asking is also how a process learns that a connector has left the configuration."""
    if _held.config:
        return _held.config
    config = found_active(*_NEWEST().first or (None, None))
    close_all_but(config.connectors.values())
    return config


@contextmanager
def one_configuration() -> Iterator[None]:
    """Inside, `active` asks the database once. Not for code that applies a configuration.

    A change reads what is in force under its lock all the same, and `active` then gives that.
    """
    before = _held.is_holding
    _held.is_holding = True
    try:
        yield
    finally:
        _held.is_holding = before
        if not before:
            _held.config = None


def last_seen() -> Config:
    """A guess that costs no query, for a caller that checks it under the lock."""
    return _last_seen


def found_active(number: int | None, digest: str | None) -> Config:
    global _last_seen
    config = _last_seen = parsed(number, digest)
    if _held.is_holding:
        _held.config = config
    return config


def version(number: int) -> Config:
    return parsed(*ConfigVersion.objects.values_list("number", "digest").get(number=number))


def applied_at(number: int) -> datetime:
    return ConfigVersion.objects.values_list("applied_at", flat=True).get(number=number)


# The digest is part of the key because numbers repeat after a database restore.
@lru_cache(maxsize=32)
def parsed(number: int | None, digest: str | None) -> Config:
    if number is None:
        return _EMPTY
    row = ConfigVersion.objects.get(number=number, digest=digest)
    value = json.loads(row.stored) if row.stored else format_1.finished(row.source)
    return from_stored(value, number)
