"""Keep to a connector's `sends_per_second`, across all workers."""

import time

from redis import RedisError

from approvals.runtime.wake import redis_client

MAX_WAIT_SECONDS = 3


def wait_for_turn(connector: str, sends_per_second: int | None) -> bool:
    """A turn covers an attempt's reads and its send. False if none came within a few seconds."""
    if sends_per_second is None:
        return True
    gap_ms = -(-1000 // sends_per_second)
    give_up_at = time.monotonic() + MAX_WAIT_SECONDS
    while time.monotonic() < give_up_at:
        try:
            if redis_client().set(f"secondkey:turn:{connector}", 1, nx=True, px=gap_ms):
                return True
        except RedisError:
            # A provider's own 429 is safe, so losing the count must not stop the work.
            return True
        time.sleep(gap_ms / 4000)
    return False
