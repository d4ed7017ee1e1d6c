"""Stops a supervisor once at each place in its loop where Python may run a signal's handler.

A program of its own, because a supervisor takes over the signals, and a failure never ends.
"""

import faulthandler
import itertools
import signal
import sys
import time
from types import SimpleNamespace

from console.stack import supervisor
from console.stack.folder import DataFolder
from console.stack.servers import Redis


def stop_at(place, server):
    """Say whether the signal still fell in the loop's first round."""
    places, rounds = itertools.count(), []

    def at_each_place(frame, event, argument):
        if event in ("call", "c_return") and next(places) == place:
            signal.raise_signal(signal.SIGTERM)

    supervisor.time = SimpleNamespace(sleep=rounds.append, monotonic=time.monotonic)
    try:
        with server.in_use(), supervisor.Supervisor([server]) as running:
            running.start("child", ["sleep", "600"])
            sys.setprofile(at_each_place)
            running.keep_running()
    except SystemExit as stopped:
        sys.setprofile(None)
        if stopped.code != 0:
            raise
    assert running.children["child"].process.returncode == -signal.SIGTERM
    return len(rounds) < 2


if __name__ == "__main__":
    faulthandler.dump_traceback_later(45, exit=True)
    redis = Redis(DataFolder.from_environment())
    with redis.in_use():
        print(next(place for place in itertools.count() if not stop_at(place, redis)))
