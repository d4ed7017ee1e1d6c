"""The faults that strike processes and servers, all of which the run itself started."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from random import Random
from typing import NamedTuple

import psutil
import redis

from approvals.lifecycle.sending.leases import LEASE_MARGIN
from tests.faults.clients import CLIENT_TIMEOUT
from tests.faults.providers import TIMEOUT
from tests.harness.commands import PATIENCE, eventually

LONGEST_LEASE = 2 * TIMEOUT + LEASE_MARGIN.total_seconds()
# How long a fault waits for a call to strike in, before it strikes anyway.
_AMBUSH_SECONDS = 5


class _Ambush(NamedTuple):
    role: str
    strike: Callable
    struck: Future


class Saboteur:
    def __init__(self, cluster, injected):
        self.cluster, self.injected = cluster, injected
        self._pool = ThreadPoolExecutor(16)
        self._latest = {}
        self._ambushes = defaultdict(list)
        self._turn = threading.Lock()
        self._redis_turn = threading.Lock()

    def start(self, fault):
        """Faults of different kinds overlap. One of the same kind waits for the last to end."""
        if earlier := self._latest.get(fault.kind):
            earlier.result()
        self._latest[fault.kind] = self._pool.submit(self._inject, fault)

    def finish(self):
        for future in self._latest.values():
            future.result()
        self.cluster.wait_until_up()

    def close(self):
        """After an interruption, no fault may start a server again behind the cluster's back."""
        for kind in ("restart Redis", "restart PostgreSQL"):
            if future := self._latest.get(kind):
                future.exception()

    def on_request(self, step, port):
        """A provider holds this request until we return, so a fault lands inside the call."""
        if not self._ambushes[step]:
            return
        with self._turn:
            waiting = [ambush for ambush in self._ambushes[step] if not ambush.struck.done()]
            # Asking the system for a process's sockets is slow, so only the hunted are asked about.
            roles = {ambush.role for ambush in waiting}
            nodes = [node for node in self.cluster.nodes if node.role in roles]
            caller = next((node for node in nodes if _calls_from(node, port)), None)
            for role, strike, struck in waiting if caller else ():
                if role == caller.role and (victim := strike(caller)):
                    struck.set_result(victim)
                    return

    def _inject(self, fault):
        random = Random(fault.seed)
        step = random.choice(["lookup", "check", "execute", "execute"])
        match fault.kind:
            case "kill a worker":
                with self._struck("worker", lambda node: node.kill(), random, step) as node:
                    eventually(lambda: node.is_up, PATIENCE)
            case "kill a web server" | "kill a scheduler":
                with self._struck(fault.kind.split()[2], lambda node: node.kill(), random) as node:
                    eventually(lambda: node.is_up, PATIENCE)
            case "kill the background worker":
                # It makes this call as it checks the row of a batch.
                with self._struck("background", lambda node: node.kill(), random, "check") as node:
                    eventually(lambda: node.is_up, PATIENCE)
            case "freeze a worker":
                step = random.choice(["check", "check", "execute"])
                with self._struck("worker", lambda node: node.freeze(), random, step) as node:
                    time.sleep(LONGEST_LEASE + random.uniform(3, 8))
                    node.thaw()
            case "freeze a web server":
                with self._struck("web", lambda node: node.freeze(), random) as node:
                    time.sleep(CLIENT_TIMEOUT + 1)
                    node.thaw()
            case "empty Redis":
                url = self.cluster.redis.folder.redis_url
                with self._redis_turn, redis.Redis.from_url(url) as client:
                    client.flushall()
            case "restart Redis":
                with self._redis_turn:
                    self.cluster.redis.stop(signal.SIGKILL)
                    time.sleep(random.uniform(0.2, 4))
                    self.cluster.redis.start()
            case "restart PostgreSQL":
                self._crash_postgres()
                time.sleep(random.uniform(0, 2))
                self.cluster.postgres.start()
        self.injected(fault.kind)

    def _crash_postgres(self):
        """With no checkpoint, while a provider is paying, so the answer has nowhere to go."""

        def crash(_=None):
            self.cluster.postgres.stop(signal.SIGQUIT)
            return True

        if not self._ambush("worker", "execute", crash):
            crash()

    @contextmanager
    def _struck(self, role, blow, random, step=None):
        def strike(node):
            if node.is_up and node.busy.acquire(blocking=False):
                blow(node)
                return node
            return None

        nodes = self.cluster.of(role)
        node = (step and self._ambush(role, step, strike)) or eventually(
            lambda: strike(random.choice(nodes)), PATIENCE
        )
        try:
            yield node
        finally:
            node.busy.release()

    def _ambush(self, role, step, strike):
        ambush = _Ambush(role, strike, struck := Future())
        with self._turn:
            self._ambushes[step].append(ambush)
        with suppress(TimeoutError):
            struck.result(_AMBUSH_SECONDS)
        with self._turn:
            self._ambushes[step].remove(ambush)
        return struck.result() if struck.done() else None


def _calls_from(node, port):
    try:
        sockets = psutil.Process(node.process.pid).net_connections("tcp4")
    except psutil.Error:
        return False
    return any(socket.laddr.port == port for socket in sockets)
