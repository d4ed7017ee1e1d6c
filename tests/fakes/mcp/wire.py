"""The fake's JSON-RPC over HTTP, and the ways in which it goes wrong."""

import json
import secrets
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.fakes.provider import ANY_STEP, drop, send

MODERN = "2026-07-28"
# These act and then hide it, or hide that they will.
AFTER_ACTING = ("pay_then_drop", "pay_then_500", "pay_then_error", "500_then_pay_late")
FAULTS = (
    *ANY_STEP,
    *AFTER_ACTING,
    *("drop", "401", "decline", "internal_error", "input_required", "junk", "flood"),
)


@dataclass(frozen=True)
class Received:
    tool: str
    arguments: dict
    action_id: str | None = field(default=None, compare=False)


class RpcError(Exception):
    """Raised by a tool with a code and a message, it becomes a JSON-RPC error."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        send(self, 405, b"")

    def do_DELETE(self):
        self.server.fake.sessions.discard(self.headers["Mcp-Session-Id"])
        send(self, 200, b"")

    def do_POST(self):
        self.fake = fake = self.server.fake
        self.message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.is_stdio, self.more_headers, self.before_answer = self.path == "/stdio", {}, b""
        if self.path == "/started":
            fake.started.append(self.message)
            return send(self, 200, b"")
        if not self.is_stdio and (refusal := self._turned_away()):
            return send(self, *refusal)
        fake.messages.append(self.message)
        if not self.message.keys() >= {"id", "method"}:
            return send(self, 202, b"")
        params = self.message.get("params", {})
        self.action_id = params.get("_meta", {}).get("secondkey/action")
        return fake.serve(self, lambda: self._respond(params))

    def _respond(self, params):
        try:
            return self._dispatch(self.message["method"], params)
        except RpcError as error:
            return self._answer(error=dict(zip(("code", "message"), error.args, strict=True)))

    def _turned_away(self):
        fake, path = self.fake, self.path.partition("?")[0]
        if path != fake.path:
            return (307, b"", {"Location": fake.path}) if path + "/" == fake.path else (404, b"")
        if fake.token and self.headers["Authorization"] != f"Bearer {fake.token}":
            message = f"{self.headers['Authorization']} is not valid"
            error = {"code": -32001, "message": message}
            return 401, {"jsonrpc": "2.0", "id": None, "error": error}
        if fake.revision != MODERN and self.message.get("method") != "initialize":
            session = self.headers["Mcp-Session-Id"]
            if session not in fake.sessions:
                return 404 if session else 400, b""
        return None

    def _dispatch(self, method, params):
        fake, about = self.fake, {"capabilities": {"tools": {}}}
        if method in fake.fatal_methods:
            return drop(self)
        if method == "server/discover" and fake.revision == MODERN:
            return self._result({**about, "supportedVersions": [MODERN]})
        if method == "initialize" and fake.revision != MODERN:
            self.more_headers["Mcp-Session-Id"] = session = secrets.token_hex(8)
            fake.sessions.add(session)
            about["serverInfo"] = {"name": "fake", "version": "1"}
            return self._result({**about, "protocolVersion": fake.revision})
        if method == "ping":
            return self._result({})
        if method == "tools/list":
            return self._perform("list", lambda: self._page(int(params.get("cursor", 0))))
        if method != "tools/call":
            raise RpcError(-32601, "Method not found")
        call = Received(params["name"], params.get("arguments", {}), self.action_id)
        fake.calls.append(call)
        fake.last_headers = self.headers
        for asked, about in fake.asks.items():
            request = {"jsonrpc": "2.0", "id": asked, "method": asked, "params": about}
            self.before_answer += json.dumps(request).encode() + b"\n"
        if call.tool not in fake.tools:
            raise RpcError(-32602, f"Unknown tool: {call.tool}")
        return self._perform(fake.step_of(call.tool), lambda: fake.run(call))

    def _page(self, start):
        tools, end = list(self.fake.tools.values()), start + self.fake.page_size
        return {"tools": tools[start:end], **({"nextCursor": str(end)} if tools[end:] else {})}

    def _perform(self, step, act):
        fake = self.fake
        fault = fake.arrive(step)
        fake.stopping.wait(fake.delay)
        if fault in AFTER_ACTING:
            fake._late.append(act) if fault == "500_then_pay_late" else act()
        match fault:
            case None:
                self._result(act())
            case "junk":
                self.before_answer = b'Starting up\n\xff\x00{"level": "info"}\n\nworking... '
                self._result(act())
            case "drop" | "pay_then_drop":
                drop(self)
            case "pay_then_500" | "500_then_pay_late":
                fake.misbehave(self, "500")
            case "401":
                send(self, 401, b"")
            case "decline" | "pay_then_error":
                text = "Declined: not allowed." if fault == "decline" else "Something broke."
                self._result({"content": [{"type": "text", "text": text}], "isError": True})
            case "internal_error":
                raise RpcError(-32603, "The database went away.")
            case "input_required":
                self._answer(result={"resultType": "input_required", "requestState": "again"})
            case "flood":
                send(self, 200, b"y\n" * 5_000_000)
            case _:
                fake.misbehave(self, fault)

    def _result(self, result):
        if self.fake.revision == MODERN:
            result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", **result}
        self._answer(result=result)

    def _answer(self, **part):
        body = json.dumps({"jsonrpc": "2.0", "id": self.message["id"], **part}).encode()
        if self.is_stdio:
            body = self.before_answer + body
        elif self.fake.events:
            body = b"event: message\ndata: " + body + b"\n\n"
            self.more_headers["Content-Type"] = "text/event-stream"
        send(self, 200, body, self.more_headers)
