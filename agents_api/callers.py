"""Who is calling, and whether they are calling too often. These refusals are only counted."""

import logging
import math
import time
from functools import cache

import redis
from django.conf import settings
from limits import RateLimitItemPerMinute
from limits.storage import RedisStorage
from limits.strategies import FixedWindowRateLimiter
from redis.backoff import NoBackoff
from redis.retry import Retry

from agents_api import resources
from agents_api.problems import Throttled
from approvals.access.connections import caller_of
from approvals.access.tokens import KEY_PREFIX, TOKEN_PREFIX, authenticate
from approvals.agents.calls import count_refused
from approvals.config.active import active
from approvals.policy.menu import Caller
from approvals.values.errors import Unauthenticated

logger = logging.getLogger(__name__)

_REDIS_TIMEOUT = 0.5
_QUIET_SECONDS = 3
_quiet_until = 0.0


def identify(authorization: str, mcp_path: str = "") -> Caller:
    """The holder of the key or token in an Authorization header. OAuth's are only for MCP."""
    scheme, _, secret = authorization.strip().partition(" ")
    try:
        if scheme.lower() != "bearer" or not secret:
            raise Unauthenticated(
                "unauthenticated", "Send your key or token as `Authorization: Bearer KEY`."
            )
        secret = secret.strip()
        may_be_oauth = mcp_path and not secret.startswith((KEY_PREFIX, TOKEN_PREFIX))
        if may_be_oauth and (caller := caller_of(secret, resources.covering(mcp_path))):
            return caller
        return authenticate(secret)
    except Unauthenticated as refusal:
        count_refused(refusal.code)
        raise


def throttle(caller: Caller) -> None:
    """Count one call against the agent's limit, which all its keys and tokens share."""
    limit = active().limits.calls_per_minute
    if seconds := _seconds_to_wait(limit, caller.agent.name):
        count_refused("rate_limited", caller.agent.name)
        raise Throttled(
            "rate_limited",
            f"This agent may make {limit} calls a minute. Try again in {seconds} seconds, "
            "and follow an action with `wait` rather than in a loop.",
            retry_after=seconds,
        )


def throttle_tool(caller: Caller, name: str) -> None:
    """Count one call against that tool's own limit, if it has one. Each agent has its own count."""
    tool = active().tools.get(name)
    limit = tool.calls_per_minute if tool else None
    if limit and (seconds := _seconds_to_wait(limit, caller.agent.name, name)):
        count_refused("rate_limited", caller.agent.name)
        raise Throttled(
            "rate_limited",
            f"This agent may call {name} {limit} times a minute. Try again in {seconds} seconds.",
            retry_after=seconds,
        )


def _seconds_to_wait(limit: int, *counter: str) -> int:
    global _quiet_until
    # Without Redis, calls go on unlimited, and do not each wait to find that out.
    if time.monotonic() < _quiet_until:
        return 0
    limiter, rate = _limiter(settings.REDIS_URL), RateLimitItemPerMinute(limit)
    try:
        if limiter.hit(rate, *counter):
            return 0
        return max(1, math.ceil(limiter.get_window_stats(rate, *counter).reset_time - time.time()))
    except redis.RedisError as error:
        _quiet_until = time.monotonic() + _QUIET_SECONDS
        logger.warning("Rate limits are off while Redis does not answer: %s", error)
        return 0


@cache
def _limiter(url: str) -> FixedWindowRateLimiter:
    pool = redis.ConnectionPool.from_url(
        url,
        socket_timeout=_REDIS_TIMEOUT,
        socket_connect_timeout=_REDIS_TIMEOUT,
        retry=Retry(NoBackoff(), 0),
        max_connections=1000,
    )
    return FixedWindowRateLimiter(RedisStorage("redis://", connection_pool=pool))
