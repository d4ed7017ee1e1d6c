"""What the fake providers share: a server on loopback, and faults scripted on top of it."""

import json
import os
import socket
import sys
import threading
from collections import defaultdict, deque
from contextlib import suppress
from http.server import ThreadingHTTPServer

from console.stack import ports

STEPS = ("read", "check", "execute", "lookup", "list")
# These leave the ledger alone, so any step can have them.
ANY_STEP = ("500", "404", "429", "timeout", "garbage", "drip", "huge", "redirect")
WRITES_ONLY = ("pay_then_drop", "pay_then_500", "500_then_pay_late", "pending", "decline")


def secret(name):
    if name in os.environ:
        return os.environ[name]
    from tests.factories import SECRETS

    return SECRETS[name]


def send(handler, status, body, headers=None):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    handler.send_response(status)
    for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
        handler.send_header(name, value)
    handler.send_header("Content-Length", str(len(content)))
    handler.end_headers()
    handler.wfile.write(content)


def drop(handler):
    handler.close_connection = True


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def process_request(self, request, client_address):
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self.connections.discard(request)
        super().close_request(request)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError) and not self.fake.stopping.is_set():
            super().handle_error(request, client_address)


class FakeProvider:
    def __init__(self, handler, port=0):
        self.executions = 0
        self.delay = 0.0
        # If set, called as chaos(step) when no fault is scripted. It returns a kind or None.
        self.chaos = None
        self.stopping = threading.Event()
        self._script = threading.Lock()
        self._faults = defaultdict(deque)
        self._hooks = defaultdict(deque)
        self._late = deque()
        self._server = _Server(("127.0.0.1", port), handler)
        self._server.fake, self._server.connections = self, set()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._close()

    def stop(self):
        """Connections are refused from now on. The ledger can still be read."""
        self._close()
        ports.reserve(port=self._server.server_port)  # or another test's server may answer there

    def _close(self):
        self.stopping.set()
        for connection in [self._server.socket, *self._server.connections.copy()]:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()

    def _accept(self):
        self._server.timeout = 0.5
        with suppress(OSError, ValueError):
            while not self.stopping.is_set():
                self._server.handle_request()

    def fault(self, step, kind, times=1):
        assert step in STEPS, step
        assert kind in ANY_STEP or (kind in WRITES_ONLY and step == "execute"), kind
        self._faults[step].extend([kind] * times)

    def clear_faults(self):
        self._faults.clear()

    def before(self, step, hook):
        assert step in STEPS, step
        self._hooks[step].append(hook)

    def finish_late(self):
        """Let the writes that got `500_then_pay_late` land."""
        while self._late:
            self._late.popleft()()

    def arrive(self, step):
        """Count the request, run its hook, and return its fault if it has one."""
        with self._script:
            self.executions += step == "execute"
            hook = self._hooks[step].popleft() if self._hooks[step] else None
        if hook:
            hook()
        with self._script:
            if self._faults[step]:
                return self._faults[step].popleft()
            return self.chaos(step) if self.chaos else None

    def misbehave(self, handler, kind):
        """Answer with one of the faults in ANY_STEP."""
        error = {"error": {"type": "api_error", "message": f"Scripted {kind}."}}
        if kind in ("500", "404"):
            send(handler, int(kind), error)
        elif kind == "429":
            send(handler, 429, {"error": {**error["error"], "code": "rate_limit"}})
        elif kind == "garbage":
            send(handler, 200, b"<html>\x00\xff Bad gateway")
        elif kind == "huge":
            send(handler, 200, {"status": "succeeded", "padding": "x" * 9_000_000})
        elif kind == "redirect":
            send(handler, 307, {}, {"Location": self.url + handler.path})
        elif kind == "drip":
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not self.stopping.wait(0.05):
                handler.wfile.write(b".")
        else:
            # Silent until the caller hangs up.
            handler.connection.recv(1)
            drop(handler)
