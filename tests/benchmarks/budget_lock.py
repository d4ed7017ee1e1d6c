"""How many stagings a second can take turns at one overall budget.

A small machine runs out of processor time first. So this stages one at a time, and looks at
PostgreSQL's locks meanwhile: the lock allows that rate, divided by the share of time it is held.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

import psycopg

from approvals.models.rollups import BudgetWindow
from tests.benchmarks.busy import BUDGET
from tests.benchmarks.load import posts_per_second
from tests.harness.commands import eventually

SECONDS = 8
_IS_HELD = """
    SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted
        AND (classid::bigint << 32 | objid::bigint) = hashtextextended('budget:all, 30d:', 0)
"""


def measure(install):
    with install.web() as port, install.running("scheduler", greeting="Scheduling"):
        posts_per_second(install, port)  # to warm up
        free = posts_per_second(install, port)
        install.configure(BUDGET.format(per="all", window="30d"))
        eventually(BudgetWindow.objects.exists)
        limited = posts_per_second(install, port)
        rate, share = _one_at_a_time(install, port)
    assert share, "the budget's lock was never seen: has its name changed?"
    yield (
        f"One overall budget's lock: held for {1000 * share / rate:.1f} ms a staging, "
        f"so it allows {rate / share:.0f} a second"
    )
    yield f"Staging on 16 connections: {limited:.0f}/s under that budget, {free:.0f}/s under none"


def _one_at_a_time(install, port):
    """Stagings a second, and the share of the time for which the lock was held."""
    with (
        psycopg.connect(install.folder.database_url, autocommit=True) as database,
        ThreadPoolExecutor(1) as pool,
    ):
        staging = pool.submit(posts_per_second, install, port, connections=1, seconds=SECONDS)
        looks = []
        while not staging.done():
            looks += database.execute(_IS_HELD).fetchone()
            time.sleep(0.004)
        return staging.result(), mean(looks)
