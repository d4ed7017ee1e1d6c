import select
import socket
import time
from contextlib import ExitStack

from tests.benchmarks.figures import Ratio, in_turns
from tests.benchmarks.load import message, posts_per_second

WAITERS = 500


def measure(install):
    actions = [install.stage() for _ in range(WAITERS)]

    def while_they_wait():
        with ExitStack() as stack:
            waiters = select.poll()
            for action in actions:
                waiter = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                waiter.sendall(message("GET", f"/api/v1/actions/{action.id}?wait=25", install.key))
                waiters.register(waiter, select.POLLIN)
            time.sleep(5)  # for all their first look-ups to be over
            rate = posts_per_second(install, port)
            assert not waiters.poll(0), "some agents were no longer waiting"
        time.sleep(2)  # for the server to see them go
        return rate

    with install.web() as port:
        ours, none = in_turns(9, while_they_wait, lambda: posts_per_second(install, port))
    yield Ratio(f"Staging with {WAITERS} agents waiting, against none", ours, none, "a second", 0.8)
