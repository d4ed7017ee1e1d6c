import errno
import socket

from console.stack.errors import StackError


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StackError(
                f"Port {port} is already in use. Stop what is using it, or choose another with "
                "--port."
            ) from error
        raise StackError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


def free_port(host: str = "127.0.0.1", port: int = 0) -> int:
    with listen(host, port) as listener:
        return int(listener.getsockname()[1])


def local_address(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
