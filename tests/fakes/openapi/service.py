"""A fake that is routed and checked by a spec. It shares no code with the connector."""

import json
import os
import re
import threading
from dataclasses import dataclass
from email.message import Message
from functools import cache
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema import Draft4Validator

from tests.fakes.provider import ANY_STEP, FakeProvider, drop, send


def spec_path(name):
    """Our own small spec, or the provider's if SECONDKEY_TEST_SPECS names a folder with it."""
    return Path(os.environ.get("SECONDKEY_TEST_SPECS", Path(__file__).parent)) / name


@cache
def _spec(name):
    return json.loads(spec_path(name).read_bytes())


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body) if self.body else {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, self.headers, body)
        self.server.fake.requests.append(request)
        self.server.fake.serve(self, request)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


class Scripted(FakeProvider):
    """Gives the answers in `answers`, then `{}`. Each is a fault, or arguments for `send`."""

    def __init__(self):
        super().__init__(Handler)
        self.requests, self.answers = [], []

    def serve(self, handler, request):
        answer = self.answers.pop(0) if self.answers else (200, {})
        if answer == "drop":
            drop(handler)
        elif isinstance(answer, str):
            self.misbehave(handler, answer)
        else:
            send(handler, *answer)


class SpecFake(FakeProvider):
    """A subclass has `spec_name`, `refusal` and, by operationId, `operations`."""

    def __init__(self, port=0):
        super().__init__(Handler, port)
        self.spec = _spec(self.spec_name)
        self.requests = []
        # Whatever broke the spec, in a request or in the fake's own reply.
        self.violations = []
        self.books = threading.RLock()

    def serve(self, handler, request):
        if refusal := self.refusal(request):
            return send(handler, *refusal)
        operation, path = self._route(request)
        if problems := list(self._problems(operation, request)):
            self.violations += problems
            return send(handler, 400, {"message": "; ".join(problems)})
        kind = self.arrive("read" if request.method == "GET" else "execute")
        if kind in ANY_STEP:
            return self.misbehave(handler, kind)
        if request.method != "GET" and self.delay:
            self.stopping.wait(self.delay)

        def act():
            with self.books:
                return self.operations[operation["operationId"]](self, request, kind, **path)

        if kind == "500_then_pay_late":
            self._late.append(act)
            return self.misbehave(handler, "500")
        status, body = act()
        if status < 300:
            self.violations += self._breaks(operation["responses"][str(status)], body)
        if kind == "pay_then_drop":
            return drop(handler)
        if kind == "pay_then_500":
            return self.misbehave(handler, "500")
        return send(handler, status, body)

    def _route(self, request):
        for template, item in self.spec["paths"].items():
            pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template)
            found = re.fullmatch(pattern, urlsplit(request.target).path)
            operation = item.get(request.method.lower(), {})
            if found and operation.get("operationId") in self.operations:
                return operation, {name: unquote(text) for name, text in found.groupdict().items()}
        return None, {}

    def _problems(self, operation, request):
        if not operation:
            yield f"There is no {request.method} {request.target}"
            return
        declared = [self._followed(one) for one in operation.get("parameters", [])]
        query = {name for name, _ in parse_qsl(urlsplit(request.target).query)}
        for name in query - {one["name"] for one in declared if one["in"] == "query"}:
            yield f"There is no parameter {name}"
        for one in declared:
            given = {"query": query, "header": request.headers}.get(one["in"], [one["name"]])
            if one.get("required") and one["name"] not in given:
                yield f"{one['name']} is missing"
        body = operation.get("requestBody", {})
        if request.body and request.headers["Content-Type"] not in body.get("content", {}):
            yield f"It takes no {request.headers['Content-Type']}"
        elif request.body or body.get("required"):
            yield from self._breaks(body, request.json)

    def _breaks(self, holder, value):
        schema = self._followed(holder)["content"]["application/json"]["schema"]
        validator = Draft4Validator({"allOf": [schema], "components": self.spec["components"]})
        return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]

    def _followed(self, value):
        if "$ref" not in value:
            return value
        _, _, kind, name = value["$ref"].split("/")
        return self.spec["components"][kind][name]
