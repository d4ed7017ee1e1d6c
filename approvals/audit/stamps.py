"""Guards an event between its commit and its seal, with secrets that are not in the database.

A stamp has one half under each secret and either is enough, so one can change at a time.
"""

import hmac

from django.conf import settings

_HALF = 16


def stamp(event_id: int, canonical: str) -> bytes:
    """For one row alone, so that it cannot be used again on a copy."""
    message = f"secondkey event stamp\n{event_id}\n{canonical}".encode()
    return b"".join(
        hmac.digest(secret.encode(), message, "sha256")[:_HALF]
        for secret in (settings.SECRET_KEY, settings.SIGNING_KEY)
    )


def is_genuine(event_id: int, canonical: str, given: bytes) -> bool:
    ours = stamp(event_id, canonical)
    return hmac.compare_digest(ours[:_HALF], given[:_HALF]) or hmac.compare_digest(
        ours[_HALF:], given[_HALF:]
    )
