import atexit
import errno
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException

from console.stack.errors import StackError


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    with _explained(host, port):
        return socket.create_server((host, port), family=_family(host), backlog=2048)


def reserve(host: str = "127.0.0.1", port: int = 0) -> int:
    """Keep a port for a server that starts later or restarts, until this process ends.

    Linux gives a port that is merely free to the next outgoing connection. It never hands out one
    that is bound, yet lets a server with SO_REUSEADDR listen there.
    """
    with _explained(host, port):
        holder = socket.socket(_family(host))
        atexit.register(holder.close)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((host, port))
    return int(holder.getsockname()[1])


def local_address(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def answers(address: str) -> bool:
    server = HTTPConnection(address.removeprefix("http://"), timeout=5)
    try:
        server.request("GET", "/readyz")
        reply = server.getresponse()
        if reply.status != 200:
            # Waiting would not empty a disk, and the console can still be read.
            print(f"Not ready: {reply.read().decode().strip()}.", file=sys.stderr, flush=True)
        return True
    except (OSError, HTTPException):
        return False
    finally:
        server.close()


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


@contextmanager
def _explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StackError(
                f"Port {port} is already in use. Stop what is using it, or choose another with "
                "--port."
            ) from error
        raise StackError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
