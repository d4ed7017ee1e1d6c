"""One deadline for a whole call, however many requests, reads and writes it takes.

A socket's timeout starts again with every byte, so a provider that drips its reply could hold a
worker past its lease. Here each socket operation gets only the time that is left.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

_ends_at: ContextVar[float] = ContextVar("ends_at")


@contextmanager
def within(timeout: timedelta) -> Iterator[None]:
    """Inside another deadline, the earlier of the two holds."""
    ends_at = time.monotonic() + timeout.total_seconds()
    token = _ends_at.set(min(ends_at, _ends_at.get(ends_at)))
    try:
        yield
    finally:
        _ends_at.reset(token)


def seconds_left() -> float:
    left = _ends_at.get() - time.monotonic()
    if left <= 0:
        raise TimeoutError("timed out")
    return left
