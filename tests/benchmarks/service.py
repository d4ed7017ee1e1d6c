"""Stage, approve and execute in one thread, beside two libraries that do the same job."""

import time
from contextlib import ExitStack

from django.db import connection

from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.sides import addresses, no_op_provider

EACH_ROUND = 100


def measure(install):
    with ExitStack() as stack:
        provider = stack.enter_context(no_op_provider())
        sides = [
            stack.enter_context(side(address, provider))
            for side, address in addresses(install, "service").items()
        ]
        ours, *rivals = in_turns(9, *(_timed(side.cycle, provider) for side in sides))
        yield Ratio(
            "Stage, approve, execute, against the faster", ours, max(rivals), "a second", 0.7
        )
        for side, rate in zip(sides, [ours, *rivals], strict=True):
            yield f"{type(side).__name__}: {rate:.1f} a second. {_where_the_time_goes(side.cycle)}"
        yield _trips_of(sides[0].cycle)


def _trips_of(cycle):
    trips = []

    def count(execute, sql, *rest):
        trips.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(count):
        cycle()
    # Every commit rides on one of these trips, and every BEGIN too.
    commits = sum(sql.endswith("COMMIT") for sql in trips)
    return f"One refund: {len(trips)} round trips in {commits} transactions"


def _where_the_time_goes(cycle):
    start, processor = time.perf_counter(), time.process_time()
    for _ in range(EACH_ROUND):
        cycle()
    whole = (time.perf_counter() - start) * 1000 / EACH_ROUND
    python = (time.process_time() - processor) * 1000 / EACH_ROUND
    return f"{python:.1f} ms in Python, {whole - python:.1f} ms waiting for PostgreSQL."


def _timed(cycle, provider):
    def per_second():
        effects, start = len(provider.effects), time.perf_counter()
        for _ in range(EACH_ROUND):
            cycle()
        seconds = time.perf_counter() - start
        assert len(provider.effects) == effects + EACH_ROUND
        return EACH_ROUND / seconds

    return per_second
