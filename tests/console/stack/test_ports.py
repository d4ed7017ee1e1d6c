import socket

import pytest

from console.stack import ports
from console.stack.errors import StackError

HOST = "127.0.0.1"


def test_a_reserved_port_outlasts_the_servers_that_use_it():
    port = ports.reserve()
    for _ in range(2):
        with socket.socket() as outgoing, pytest.raises(OSError, match="in use"):
            outgoing.bind((HOST, port))
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((HOST, port))
        with ports.listen(HOST, port):
            socket.create_connection((HOST, port)).close()


def test_a_port_that_a_server_has_cannot_be_reserved():
    with ports.listen(HOST, 0) as server, pytest.raises(StackError, match="already in use"):
        ports.reserve(HOST, server.getsockname()[1])
