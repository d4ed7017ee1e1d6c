"""Receivers on loopback, and ways to move the outbox's clock."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from django.db.models import F

from approvals.models.outbox import Delivery, Receiver

SECRET = "whsec_c2FtcGxlLXNlY3JldC1mb3ItdGhlLW91dGJveA=="


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        post = Post(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.posts.append(post)
        with suppress(ConnectionError):
            self.server.answer(self, post)

    do_GET = do_POST

    def reply(self, status, headers=None, body=b"ok"):
        self.send_response(status)
        for name, value in {"content-length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts = []
        self.answer_with(200)

    def answer_with(self, *reply):
        self.answer = lambda handler, post: handler.reply(*reply)

    @property
    def types(self):
        return [post.json["type"] for post in self.posts]


@contextmanager
def listening():
    with Listener() as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield listener
        listener.shutdown()


class Mailbox(Controller):
    def __init__(self, **options):
        super().__init__(self, hostname="127.0.0.1", port=0, ready_timeout=60, **options)
        self.unknown_addresses = set()
        self.messages = []
        self.recipients = []
        self.status = "250 OK"

    def _trigger_server(self):
        self.port = self.server.sockets[0].getsockname()[1]
        super()._trigger_server()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown_addresses:
            return f"550 5.1.1 <{address}>: no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.status.startswith("2"):
            self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
            self.recipients += envelope.rcpt_tos
        return self.status


def webhook(name, listener, more=""):
    return f'[webhooks.{name}]\nurl = "{listener.url}/{name}"\nsecret_env = "HOOK_SECRET"\n{more}\n'


def pass_time(length):
    for model, fields in {
        Delivery: ("created_at", "due_at", "give_up_at", "finished_at"),
        Receiver: ("busy_until", "woken_at", "window_ends_at"),
    }.items():
        model.objects.update(**{field: F(field) - length for field in fields})


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
