"""A stateful Stripe on loopback: its routes, idempotency keys, faults and webhooks."""

import copy
import hashlib
import hmac
import json
import secrets
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.fakes.provider import ANY_STEP, FakeProvider, drop, secret, send
from tests.fakes.stripe.platform import Platform
from tests.fakes.stripe.store import StripeError

CONNECT_WEBHOOK_SECRET = "whsec_" + "connectforthefake0"
SERVER_ERROR = (500, {"error": {"type": "api_error", "message": "Something went wrong."}})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        params = dict(parse_qsl(body or url.query, keep_blank_values=True))
        self.server.fake.serve(self, [unquote(part) for part in url.path.split("/")[2:]], params)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class StripeFake(FakeProvider, Platform):
    def __init__(self, port=0):
        FakeProvider.__init__(self, _Handler, port)
        Platform.__init__(self)
        # How often each (method, endpoint) was asked for.
        self.requests = Counter()
        self.last_write = None
        self._api_key = secret("STRIPE_API_KEY")
        self._keys = {}

    def serve(self, handler, path, params):
        if handler.headers["Authorization"] != f"Bearer {self._api_key}":
            given = handler.headers["Authorization"]
            return send(handler, 401, StripeError(401, f"Invalid API Key provided: {given}").body)
        with self._lock:
            self.requests[handler.command, path[0]] += 1
        if not (account := self.accounts.get(handler.headers["Stripe-Account"])):
            error = StripeError(403, "The key has no access to that account.", "account_invalid")
            return send(handler, 403, error.body)
        if handler.command == "POST":
            return self._serve_write(handler, account, path, params)
        # Stripe has no steps. The connector names the one it is in, in its user agent.
        step = handler.headers["User-Agent"].rpartition("step/")[2]
        if kind := self.arrive("read" if step == "execute" else step):
            return self.misbehave(handler, kind)
        return send(handler, *self._attempt(lambda: self._get(account, path, params)))

    def _serve_write(self, handler, account, path, params):
        kind = self.arrive("execute")
        self.last_write = params
        if kind in ANY_STEP and kind != "500":
            return self.misbehave(handler, kind)
        key = handler.headers["Idempotency-Key"]
        mine = {"request": (account.id, path, params), "reply": None}
        with self._lock:
            held = self._keys.setdefault(key, mine)
        if held is not mine:
            return send(handler, *self._replay(held, mine))
        self.stopping.wait(self.delay)

        def write():
            status = "pending" if kind == "pending" else "succeeded"
            return self._attempt(lambda: self._post(account, path, params, key, status))

        if kind == "decline":
            reply = 400, StripeError(400, "The bank declined it.", "charge_not_refundable").body
        elif kind in ("500", "500_then_pay_late"):
            reply = SERVER_ERROR
            self._late.extend([write] if kind == "500_then_pay_late" else [])
        else:
            reply = write()
        mine["reply"] = SERVER_ERROR if kind == "pay_then_500" else reply
        if reply[0] == 400 and reply[1]["error"]["param"]:
            self._keys.pop(key, None)  # A validation error is not cached.
        return drop(handler) if kind == "pay_then_drop" else send(handler, *mine["reply"])

    def _replay(self, held, mine):
        if held["request"] != mine["request"]:
            message = "Keys can only be used with the parameters they were first used with."
            return 400, StripeError(400, message, type="idempotency_error").body
        if not held["reply"]:
            return 409, StripeError(409, "The key is in use.", "idempotency_key_in_use").body
        return *held["reply"], {"Idempotent-Replayed": "true", "Stripe-Should-Retry": "false"}

    def _attempt(self, route):
        with self._lock:
            try:
                return 200, json.dumps(route()).encode()
            except StripeError as error:
                return error.status, error.body

    def _get(self, account, path, params):
        kind = path[0].removesuffix("s")
        if len(path) == 2:
            return account.retrieve(kind, path[1], params)
        return {**account.list(kind, params), "url": f"/v1/{path[0]}"}

    def _post(self, account, path, params, key, refund_status):
        match path:
            case ["payment_intents"]:
                return account.create_payment_intent(params)
            case ["refunds"]:
                return self.mirrored(account.refund(params, refund_status))
            case ["charges", id]:
                return account.update_charge(id, params)
            case ["disputes", id]:
                return account.update_dispute(id, params)
            case ["disputes", id, "close"]:
                return account.close_dispute(id, key)
        raise StripeError(404, "Unrecognized request URL.")

    def forget_keys(self):
        self._keys.clear()

    def webhook(self, reference, type="refund.updated", age=0):
        """The body and headers that Stripe would post about this object as it stands."""
        account = self.holder_of(reference)
        data = {"object": copy.deepcopy(account.objects[reference])}
        event = {"id": f"evt_{secrets.token_hex(8)}", "object": "event", "type": type, "data": data}
        if account.id:
            event["account"] = account.id
        body, at = json.dumps(event).encode(), int(time.time()) - age
        # Connected accounts' events go to an endpoint of their own, which has its own secret.
        key = (CONNECT_WEBHOOK_SECRET if account.id else secret("STRIPE_WEBHOOK_SECRET")).encode()
        signature = hmac.new(key, b"%d.%s" % (at, body), hashlib.sha256).hexdigest()
        return body, {"Stripe-Signature": f"t={at},v1={signature}"}
