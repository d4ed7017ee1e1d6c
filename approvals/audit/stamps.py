"""Guards an event between its commit and its seal, with secrets that are not in the database.

A stamp has one half under each secret and either is enough, so one can change at a time.
"""

import hmac
from functools import lru_cache

from django.conf import settings

_HALF = 16


def stamp(event_id: int, canonical: str) -> bytes:
    """For one row alone, so that it cannot be used again on a copy."""
    message = f"secondkey event stamp\n{event_id}\n{canonical}".encode()
    return _half(settings.SECRET_KEY, message) + _half(settings.SIGNING_KEY, message)


def _half(secret: str, message: bytes) -> bytes:
    mac = _keyed(secret).copy()
    mac.update(message)
    return mac.digest()[:_HALF]


@lru_cache(maxsize=4)
def _keyed(secret: str) -> hmac.HMAC:
    """Setting a key up costs more than hashing an event."""
    return hmac.new(secret.encode(), digestmod="sha256")


def is_genuine(event_id: int, canonical: str, given: bytes) -> bool:
    ours = stamp(event_id, canonical)
    return hmac.compare_digest(ours[:_HALF], given[:_HALF]) or hmac.compare_digest(
        ours[_HALF:], given[_HALF:]
    )
