"""All of Secondkey on one machine: the steps that `up` and `demo` share."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connection

from console.stack import ports, schema
from console.stack.errors import StackError
from console.stack.folder import DataFolder
from console.stack.locks import locked
from console.stack.servers import private_servers
from console.stack.supervisor import Supervisor, secondkey, start_workers


def progress(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


@contextmanager
def running(host: str, port: int) -> Iterator[tuple[Supervisor, int]]:
    servers = private_servers(DataFolder.from_environment())
    with prepared(host, port) as port, Supervisor(servers) as supervisor:
        yield supervisor, port


@contextmanager
def prepared(host: str, port: int) -> Iterator[int]:
    """The servers, with the tables up to date, and the port that the web server may take."""
    folder = DataFolder.from_environment()
    folder.create()
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder.up_lock, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise StackError(
                f"Secondkey is already running on {folder.path}, at {folder.read('address')}."
            ) from None
        port = ports.reserve(host, port)
        # Children and later commands read the address from the folder, to make links.
        settings.PUBLIC_URL = (
            settings.PUBLIC_URL
            if os.environ.get("SECONDKEY_PUBLIC_URL")
            else ports.local_address(host, port)
        )
        folder.write("address", settings.PUBLIC_URL)
        for server in private_servers(folder):
            progress(f"Starting the private {server.name} server...")
            stack.enter_context(server.in_use())
        stack.callback(schema.disconnect)
        progress("Bringing the database up to date...")
        schema.prepare(upgrade=True)
        schema.check_signing_key()
        yield port


def start_web(supervisor: Supervisor, host: str, port: int) -> None:
    if "web server" not in supervisor.children:
        supervisor.start("web server", secondkey("web", "--host", host, "--port", str(port)))


def start_all(supervisor: Supervisor, host: str, port: int) -> None:
    """Return when the web server answers."""
    progress("Starting the web server, the workers and the scheduler...")
    connection.close()
    start_web(supervisor, host, port)
    start_workers(supervisor)
    supervisor.start("scheduler", secondkey("scheduler"))
    supervisor.wait_until(lambda: ports.answers(ports.local_address(host, port)))
