"""How many web processes `up` runs, and how many connections to PostgreSQL each may open."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from console.stack.errors import StackError

# Beyond this the workers and the database set the pace, unless they are given more too.
MOST_BY_DEFAULT = 4
GIGABYTE = 2**30
# Two workers and the scheduler, and one more pool for commands in a shell.
OTHER_POOLS = 4
AMPLE_CONNECTIONS, FEWEST_CONNECTIONS = 10, 5
CONTROL_GROUP = Path("/sys/fs/cgroup")


class WebSize(NamedTuple):
    processes: int
    connections: int


def web_size(wanted: int | None, *, pool: int, max_connections: int) -> WebSize:
    room = max_connections - OTHER_POOLS * pool
    processes = wanted or max(1, min(_fit_the_machine(), room // min(pool, AMPLE_CONNECTIONS)))
    if processes == 1:
        return WebSize(1, pool)
    fewest = min(pool, FEWEST_CONNECTIONS)
    if room // processes < fewest:
        needed = OTHER_POOLS * pool + processes * fewest
        raise StackError(
            f"{processes} web processes need a max_connections of {needed} in PostgreSQL, "
            f"and it is {max_connections}. "
            "Run fewer, or lower SECONDKEY_DATABASE_CONNECTIONS."
        )
    return WebSize(processes, min(pool, room // processes))


def _fit_the_machine() -> int:
    """One for each core. The first gigabyte holds one, and each further one gets half of one."""
    by_memory = 1 + (_memory() - GIGABYTE) // (GIGABYTE // 2)
    return min(_cores(), by_memory, MOST_BY_DEFAULT)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0))
    # A container may see every core and have the use of few. With no limit the file says "max".
    with suppress(OSError, ValueError):
        quota, period = map(int, (CONTROL_GROUP / "cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def _memory() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        return min(memory, int((CONTROL_GROUP / "memory.max").read_text()))
    return memory
