"""Guards an event between its commit and its seal, with secrets that are not in the database.

A stamp has one half under each secret and either is enough, so one can change at a time.
"""

import hmac

from django.conf import settings

_HALF = 16


def stamp(canonical: str) -> bytes:
    message = b"secondkey event stamp\n" + canonical.encode()
    return b"".join(
        hmac.digest(secret.encode(), message, "sha256")[:_HALF]
        for secret in (settings.SECRET_KEY, settings.SIGNING_KEY)
    )


def is_genuine(canonical: str, given: bytes) -> bool:
    ours = stamp(canonical)
    return hmac.compare_digest(ours[:_HALF], given[:_HALF]) or hmac.compare_digest(
        ours[_HALF:], given[_HALF:]
    )
