"""What `up` turns into once the database is ready: a supervisor that has not loaded Django.

It keeps the process id. Whatever this module imports stays in memory for as long as `up` runs.
"""

import json
import logging
import os
import signal
import sys
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import NoReturn

from console.stack import ports
from console.stack.errors import StackError
from console.stack.folder import DataFolder
from console.stack.locks import held_descriptors
from console.stack.servers import private_servers
from console.stack.supervisor import STOP_SIGNALS, Supervisor, secondkey, start_workers

_PLAN = "SECONDKEY_UP_PLAN"


@dataclass(frozen=True)
class Plan:
    host: str
    port: int
    web_processes: int
    web_connections: int
    log_format: str
    greeting: str


def become(plan: Plan, folder: DataFolder) -> NoReturn:
    """Replace this program. Its locks pass on, so that nobody stops a server in between."""
    locks = held_descriptors()
    listener = ports.listen(plan.host, plan.port)
    for descriptor in (listener.fileno(), *locks.values()):
        os.set_inheritable(descriptor, True)
    handed = [asdict(plan), listener.fileno(), locks.pop(folder.up_lock), list(locks.values())]
    # A signal waits until there is again a handler that stops the servers.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    # The last words are only for whoever lists processes.
    command = [sys.executable, "-P", "-m", __name__, "secondkey", *sys.argv[1:]]
    os.execve(sys.executable, command, {**os.environ, _PLAN: json.dumps(handed)})


def main() -> None:
    fields, descriptor, up_lock, server_locks = json.loads(os.environ.pop(_PLAN))
    plan = Plan(**fields)
    os.set_inheritable(up_lock, False)
    handler = logging.StreamHandler()
    handler.setFormatter(_LateFormatter(plan.log_format))
    logging.basicConfig(handlers=[handler])
    # Otherwise glibc keeps freed memory in a separate heap for each of many threads.
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    # The children print no help, so each can do without a megabyte of code that formats it.
    os.environ.setdefault("TYPER_USE_RICH", "0")
    servers = private_servers(DataFolder.from_environment())
    with ExitStack() as stack:
        for server in servers:
            stack.enter_context(server.taken_over())
        for lock in server_locks:
            os.close(lock)
        supervisor = stack.enter_context(Supervisor(servers))
        # Closed first, so that a caller is refused and not kept waiting while the rest stops.
        stack.callback(os.close, descriptor)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        _start_web(supervisor, plan, descriptor)
        start_workers(supervisor)
        supervisor.start("scheduler", secondkey("scheduler"))
        supervisor.wait_until(lambda: ports.answers(ports.local_address(plan.host, plan.port)))
        print(plan.greeting, flush=True)
        supervisor.keep_running()


def _start_web(supervisor: Supervisor, plan: Plan, descriptor: int) -> None:
    """All take from one socket, which holds callers while one of them is started again."""
    where = ("--host", plan.host, "--port", str(plan.port), "--listener", str(descriptor))
    for number in range(1, plan.web_processes + 1):
        supervisor.start(
            "web server" if number == 1 else f"web server {number}",
            secondkey("web", *where),
            environment={"SECONDKEY_DATABASE_CONNECTIONS": str(plan.web_connections)},
            descriptors=[descriptor],
        )


class _LateFormatter(logging.Formatter):
    """The usual format, whose libraries are loaded only if there is ever something to say."""

    def __init__(self, log_format: str) -> None:
        super().__init__()
        self.log_format = log_format

    def format(self, record: logging.LogRecord) -> str:
        from console.site.logs import formatter

        return formatter(self.log_format).format(record)


if __name__ == "__main__":
    try:
        main()
    except StackError as error:
        sys.exit(str(error))
