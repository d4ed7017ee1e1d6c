"""A whole install on loopback: its own PostgreSQL and Redis, and several of each process."""

import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from console.stack import ports
from console.stack.servers import Postgres, Redis
from console.stack.supervisor import secondkey
from tests.harness.commands import PATIENCE, eventually

GREETINGS = {"web": "Listening", "worker": "Serving", "scheduler": "Scheduling"}
ROOT = Path(__file__).resolve().parents[2]


def command(arguments, patch=None):
    """`secondkey`, or the same with one of `tests.faults.patches` applied first."""
    if patch is None:
        return secondkey(*arguments)
    return [sys.executable, "-m", "tests.faults.patches", patch, *arguments]


class Node:
    """One process's place in the cluster. When the process ends, another takes it."""

    def __init__(self, role, name, arguments):
        self.role, self.name, self.arguments = role, name, arguments
        self.process = self.log = None
        self.greeted = self.killed = False
        # Held by the fault that is at work on it.
        self.busy = threading.Lock()

    @property
    def is_up(self):
        if self.killed or self.process.poll() is not None:
            return False
        self.greeted = self.greeted or GREETINGS[self.arguments[0]] in self.log.read_text()
        return self.greeted

    def kill(self):
        self.killed = True
        self.process.kill()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Cluster(ExitStack):
    def __init__(self, folder, logs, patch=None):
        super().__init__()
        self.postgres, self.redis = Postgres(folder), Redis(folder)
        self.logs, self.patch = logs, patch
        self.web_ports = [ports.reserve() for _ in range(2)]
        self.nodes = [
            *(Node("web", f"web-{port}", ["web", "--port", str(port)]) for port in self.web_ports),
            *(Node("worker", f"worker-{n}", ["worker", "--queue", "actions"]) for n in (1, 2, 3)),
            *(Node("scheduler", f"scheduler-{n}", ["scheduler"]) for n in (1, 2)),
            Node("background", "background", ["worker", "--queue", "background"]),
        ]
        # Processes that were serving and ended with no fault aimed at them.
        self.crashes = Counter()
        self._starts = count(1)

    def start_servers(self):
        self.enter_context(self.postgres.in_use())
        self.enter_context(self.redis.in_use())

    def start_processes(self):
        # Its input closes when the run is gone, even by SIGKILL. It then ends its own group.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE, process_group=0
        )
        self.callback(self._guard.communicate)
        for node in self.nodes:
            self._start(node)
        stop = threading.Event()
        keeper = threading.Thread(target=self._keep_running, args=[stop], daemon=True)
        keeper.start()
        self.callback(keeper.join)
        self.callback(stop.set)
        self.wait_until_up()

    def wait_until_up(self):
        eventually(lambda: all(node.is_up for node in self.nodes), PATIENCE)

    def of(self, role):
        return [node for node in self.nodes if node.role == role]

    def _keep_running(self, stop):
        while not stop.wait(0.25):
            for node in self.nodes:
                if not node.is_up and node.process.poll() is not None:
                    self.crashes[node.role] += node.greeted and not node.killed
                    self._start(node)

    def _start(self, node):
        log = self.logs / f"{node.name}.{next(self._starts):04}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                command(node.arguments, self.patch),
                cwd=ROOT,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                process_group=self._guard.pid,
            )
        node.log, node.greeted = log, False
        node.process = process
        node.killed = False
