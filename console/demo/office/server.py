"""The HTTP side: accept only what Secondkey signed, and answer in JSON."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from console.demo.office.ledger import Row
from console.demo.office.steps import Office

MAX_BODY_BYTES = 1_000_000


class OfficeHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60
    server: "OfficeServer"

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return self.send_error(413)
        try:
            body = self.server.signatures.verify(self.rfile.read(int(length)), dict(self.headers))
        except (WebhookVerificationError, ValueError):
            return self.reply(401, {"message": "The signature does not match."})
        # The path is not signed, so take the tool and the step from the body.
        return self.serve(body["tool"], body["step"], body)

    def serve(self, tool: str, step: str, body: Row) -> None:
        self.reply(*self.server.office.answer(tool, step, body))

    def reply(self, status: int, answer: Row) -> None:
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Secondkey's audit log already has every call."""


class OfficeServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, secret: str, office: Office) -> None:
        super().__init__(("127.0.0.1", port), OfficeHandler)
        self.signatures = Webhook(secret)
        self.office = office
