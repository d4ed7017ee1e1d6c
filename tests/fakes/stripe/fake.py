"""A stateful Stripe on loopback. Its test methods take and give ISO 4217 minor units."""

import copy
import hashlib
import hmac
import json
import secrets
import threading
import time
from datetime import datetime
from fractions import Fraction
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.fakes.provider import ANY_STEP, FakeProvider, drop, secret, send
from tests.fakes.stripe.account import DAY, Account, StripeError

SCALES = {"isk": Fraction(100), "ugx": Fraction(100), "mga": Fraction(1, 100)}
STATUSES = {"pending": "submitted", "requires_action": "submitted", "canceled": "failed"}
SERVER_ERROR = (500, {"error": {"type": "api_error", "message": "Something went wrong."}})


def _theirs(amount, currency):
    return int(amount * SCALES.get(currency.lower(), 1))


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


class StripeFake(FakeProvider):
    def __init__(self, port=0):
        super().__init__(_Handler, port)
        self.account = Account()
        self.last_write = None
        self._api_key = secret("STRIPE_API_KEY")
        self._lock = threading.RLock()
        self._keys = {}

    def serve(self, handler, path, params):
        if handler.headers["Authorization"] != f"Bearer {self._api_key}":
            given = handler.headers["Authorization"]
            return send(handler, 401, StripeError(401, f"Invalid API Key provided: {given}").body)
        if handler.command == "POST":
            return self._serve_write(handler, path, params)
        # Stripe has no steps. The connector names the one it is in, in its user agent.
        step = handler.headers["User-Agent"].rpartition("step/")[2]
        if kind := self.arrive("read" if step == "execute" else step):
            return self.misbehave(handler, kind)
        return send(handler, *self._attempt(lambda: self._get(path, params)))

    def _serve_write(self, handler, path, params):
        kind = self.arrive("execute")
        self.last_write = params
        if kind in ANY_STEP and kind != "500":
            return self.misbehave(handler, kind)
        key = handler.headers["Idempotency-Key"]
        mine = {"request": (path, params), "reply": None}
        with self._lock:
            held = self._keys.setdefault(key, mine)
        if held is not mine:
            return send(handler, *self._replay(held, mine))
        self.stopping.wait(self.delay)

        def write():
            status = "pending" if kind == "pending" else "succeeded"
            return self._attempt(lambda: self._post(path, params, key, status))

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

    def _get(self, path, params):
        kind = path[0].removesuffix("s")
        if len(path) == 2:
            return self.account.retrieve(kind, path[1], params)
        return {**self.account.list(kind, params), "url": f"/v1/{path[0]}"}

    def _post(self, path, params, key, refund_status):
        match path:
            case ["refunds"]:
                return self.account.refund(params, refund_status)
            case ["charges", id]:
                return self.account.update_charge(id, params)
            case ["disputes", id]:
                return self.account.update_dispute(id, params)
            case ["disputes", id, "close"]:
                return self.account.close_dispute(id, key)
        raise StripeError(404, "Unrecognized request URL.")

    def add_payment(self, id, amount, currency, customer=None, **more):
        """`more`: created (ISO 8601), fee, tag, payment_intent, or any field of a charge."""
        if isinstance(more.get("created"), str):
            more["created"] = int(datetime.fromisoformat(more["created"]).timestamp())
        fee, tag = more.pop("fee", 0), more.pop("tag", "")
        intent = more.pop("payment_intent", None) or f"pi_{id[3:]}"
        fields = {
            "amount": _theirs(amount, currency),
            "amount_captured": _theirs(amount, currency) if more.get("captured", True) else 0,
            "amount_refunded": 0,
            "currency": currency.lower(),
            "customer": customer,
            "payment_intent": intent,
            "status": "succeeded",
            "captured": True,
            "disputed": False,
            "description": None,
            "metadata": {"tag": tag} if tag else {},
            "payment_method_details": {"type": "card", "card": {"brand": "visa", "last4": "4242"}},
            **more,
        }
        with self._lock:
            charge = self.account.add("ch", f"ch_{id[3:]}" if id == intent else id, **fields)
            self.account.add("pi", intent, latest_charge=charge["id"], customer=customer)
            if charge["captured"]:
                self.account.book(charge, "charge", charge["amount"], _theirs(fee, currency))
            charge.setdefault("balance_transaction", None)
        return id

    @property
    def refunds(self):
        with self._lock:
            return [
                {
                    "reference": refund["id"],
                    "action_id": refund["metadata"].get("secondkey_action"),
                    "payment": refund["charge"],
                    "amount": int(refund["amount"] / SCALES.get(refund["currency"], Fraction(1))),
                    "currency": refund["currency"].upper(),
                    "status": STATUSES.get(refund["status"], refund["status"]),
                }
                for refund in self.account.lists["refund",]
            ]

    def refund_in_dashboard(self, payment_id, amount, action_id=None):
        with self._lock:
            currency = self.account.objects[payment_id]["currency"]
            params = {"charge": payment_id, "amount": _theirs(amount, currency)}
            marks = {"metadata[secondkey_action]": action_id} if action_id else {}
            return self.account.refund({**params, **marks})["id"]

    def set_refund_status(self, reference, status):
        with self._lock:
            theirs = "pending" if status == "submitted" else status
            self.account.set_refund_status(self.account.objects[reference], theirs)

    def open_dispute(self, payment_id):
        with self._lock:
            charge = self.account.objects[payment_id]
            charge["disputed"] = True
            dispute = self.account.add(
                "dp",
                charge=payment_id,
                amount=charge["amount"],
                currency=charge["currency"],
                reason="product_not_received",
                status="needs_response",
                evidence={"receipt": None, "uncategorized_text": None, "enhanced_evidence": {}},
                evidence_details={"due_by": int(time.time()) + 7 * DAY, "submission_count": 0},
                metadata={},
            )
            self.account.book(dispute, "adjustment", -dispute["amount"])
            return dispute["id"]

    def dispute_status(self, id):
        return self.account.objects[id]["status"]

    def pay_out(self, *payment_ids, status="paid"):
        """Make these payments available, and put them in one automatic payout."""
        with self._lock:
            objects = self.account.objects
            entries = [objects[objects[id]["balance_transaction"]] for id in payment_ids]
            available = max(entry["available_on"] for entry in entries)
            payout = self.account.add(
                "po",
                status=status,
                automatic=True,
                amount=sum(entry["net"] for entry in entries),
                currency=entries[0]["currency"],
                created=available,
                arrival_date=available + DAY,
            )
            for entry in entries:
                entry["status"] = "available"
                self.account.index(entry, ("balance_transaction", "payout", payout["id"]))
            self.account.book(payout, "payout", -payout["amount"])
            return payout["id"]

    def tag_of(self, id):
        return self.account.objects[id]["metadata"].get("tag", "")

    def set_tag(self, id, tag):
        with self._lock:
            self.account.update_charge(id, {"metadata[tag]": tag})

    def forget_keys(self):
        self._keys.clear()

    def webhook(self, reference, type="refund.updated", age=0):
        """The body and headers that Stripe would post about this object as it stands."""
        data = {"object": copy.deepcopy(self.account.objects[reference])}
        event = {"id": f"evt_{secrets.token_hex(8)}", "object": "event", "type": type, "data": data}
        body, at = json.dumps(event).encode(), int(time.time()) - age
        key = secret("STRIPE_WEBHOOK_SECRET").encode()
        signature = hmac.new(key, b"%d.%s" % (at, body), hashlib.sha256).hexdigest()
        return body, {"Stripe-Signature": f"t={at},v1={signature}"}
