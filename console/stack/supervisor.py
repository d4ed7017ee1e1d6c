"""Runs child processes in the foreground: restarts one that dies, and leaves none behind."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, Self

from console.stack.errors import StackError
from console.stack.servers import Server

logger = logging.getLogger(__name__)

QUEUES = ("actions", "background")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 60  # for requests and provider calls under way
RESTART_SECONDS = 3  # the least time between two starts of one child


def secondkey(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "console.cli", *arguments]


@dataclass
class Child:
    command: Sequence[str]
    environment: Mapping[str, str] | None
    descriptors: Sequence[int]
    process: subprocess.Popen[bytes]
    started: float


class Supervisor:
    def __init__(self, servers: Sequence[Server] = ()) -> None:
        self.servers = servers
        self.children: dict[str, Child] = {}
        self._polling = False
        self._told_to_stop = False

    def __enter__(self) -> Self:
        for number in STOP_SIGNALS:
            if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # nohup
                signal.signal(number, self._on_stop_signal)
        # Its input closes when we are gone, even by SIGKILL. It then stops its process group,
        # which the children join.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -TERM 0"], stdin=subprocess.PIPE, process_group=0
        )
        return self

    def __exit__(self, *exception: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        for child in self.children.values():
            child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self.children.values():
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(deadline - time.monotonic())
            child.process.kill()
            child.process.wait()
        self._guard.communicate()

    def start(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        # Logs go to standard error. Standard output is kept for what `up` itself says.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            process_group=self._guard.pid,
            env={**os.environ, **(environment or {})},
            pass_fds=descriptors,
        )
        self.children[name] = Child(command, environment, descriptors, process, time.monotonic())

    def wait_until(self, ready: Callable[[], bool]) -> None:
        """Wait out the start. A child that dies this early would die again, so that is an error."""
        while not ready():
            for name in self._ended():
                raise StackError(f"The {name} did not start. Its last words are above.")
            time.sleep(0.1)

    def keep_running(self) -> NoReturn:
        while True:
            time.sleep(0.25)
            for server in self.servers:
                if server.revive():
                    logger.error("The %s server had stopped, and was started again", server.name)
            for name, status in self._ended().items():
                child = self.children[name]
                if time.monotonic() > child.started + RESTART_SECONDS:
                    logger.error("The %s stopped with status %s. Starting it again", name, status)
                    self.start(name, child.command, child.environment, child.descriptors)

    def _ended(self) -> dict[str, int]:
        """The exit status of each child that has ended."""
        # A stop is put off meanwhile: an exception can leave `poll` with a lock that `wait` needs.
        self._polling = True
        statuses = {name: child.process.poll() for name, child in self.children.items()}
        self._polling = False
        if self._told_to_stop:
            sys.exit(0)
        return {name: status for name, status in statuses.items() if status is not None}

    def _on_stop_signal(self, number: int, frame: object) -> None:
        self._told_to_stop = True
        if not self._polling:
            sys.exit(0)


def start_workers(supervisor: Supervisor, *options: str) -> None:
    for queue in QUEUES:
        supervisor.start(f"{queue} worker", secondkey("worker", "--queue", queue, *options))
