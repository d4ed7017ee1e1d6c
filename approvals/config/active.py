"""Configurations from the database. A version never changes, so each is parsed once."""

import json
from datetime import datetime
from functools import lru_cache

from approvals.config import format_1
from approvals.config.resolved import Config
from approvals.config.stored import from_stored
from approvals.connectors.registry import close_all_but
from approvals.models import ConfigVersion
from approvals.models.trips import execute

NEWEST = "SELECT number, digest FROM approvals_configversion ORDER BY number DESC LIMIT 1"
_EMPTY = Config()


def active() -> Config:
    """Asking is also how a process learns that a connector has left the configuration."""
    newest = execute(NEWEST)
    config = parsed(*newest[0]) if newest else _EMPTY
    close_all_but(config.connectors.values())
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
