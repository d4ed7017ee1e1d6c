"""1,000 actions are staged, then all approved, then all executed, by many threads at once.

Each side tries several numbers of processes and threads, and is measured with its best.
"""

import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from multiprocessing import get_context

import django
from django.db import connection

from console.cli import collect_garbage_less_often
from tests.benchmarks.figures import Ratio, in_turns

ACTIONS = 1000
CORES = len(os.sched_getaffinity(0))
# Processes, and threads in each.
SHAPES = [(CORES, 1), (2 * CORES, 1), (CORES, 4), (CORES, 8)]

# In a child process: what lasts as long as it does, and each thread's side and actions.
_kept, _lanes = ExitStack(), []


def measure(install):
    from tests.benchmarks.sides import addresses  # a child imports this module before Django is up

    with ExitStack() as stack:
        children = [
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"), _start))
            for _ in range(max(processes for processes, _ in SHAPES))
        ]
        best = {}
        for side, address in addresses(install, "in_flight").items():
            per_second = partial(_per_second, children, side, address)
            per_second(1, 1, actions=10)  # alone, since it creates the library's tables
            per_second(len(children), 1, actions=100)  # to warm up
            rates = {shape: per_second(*shape) for shape in SHAPES}
            best[side] = partial(per_second, *max(rates, key=rates.get))
            tried = (f"{rate:.0f}/s with {p} x {t}" for (p, t), rate in rates.items())
            yield f"{side.__name__}, by processes x threads: {', '.join(tried)}"
        ours, *rivals = in_turns(3, *best.values())
    yield Ratio("1,000 in flight, against the faster", ours, max(rivals), "a second", at_least=1.0)


def _per_second(children, side, address, processes, threads, actions=ACTIONS):
    def everywhere(*call):
        return [it.result() for it in [child.submit(*call) for child in children[:processes]]]

    each = -(-actions // (processes * threads))
    everywhere(_open, side, address, threads, each)
    start = time.perf_counter()
    for step in ("stage", "approve", "execute"):
        everywhere(_take, step)
    seconds = time.perf_counter() - start
    effects = sum(everywhere(_close))
    assert effects == each * processes * threads
    return effects / seconds


def _start():
    collect_garbage_less_often()
    django.setup()


@cache
def _provider():
    from tests.benchmarks.sides import no_op_provider

    return _kept.enter_context(no_op_provider())


def _open(side, address, threads, each):
    for _ in range(threads):
        _lanes.append((ThreadPoolExecutor(1), side(address, _provider()), [None] * each))


def _take(step):
    def go(side, actions):
        take = getattr(side, step)
        actions[:] = [take() if step == "stage" else take(action) for action in actions]
        connection.close()

    for done in [thread.submit(go, side, actions) for thread, side, actions in _lanes]:
        done.result()


def _close():
    """Gives the number of effects."""
    while _lanes:
        thread, side, _ = _lanes.pop()
        side.close()
        thread.shutdown()
    effects = len(_provider().effects)
    _provider().effects.clear()
    return effects
