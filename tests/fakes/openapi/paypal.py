"""PayPal's captures and refunds, behind OAuth 2 client credentials."""

import base64
import secrets
from decimal import Decimal

from tests.fakes.openapi.service import SpecFake

ENVIRONMENT = {"PAYPAL_ID": "client-for-tests", "PAYPAL_SECRET": "secret-for-tests"}
_BASIC = "Basic " + base64.b64encode(":".join(ENVIRONMENT.values()).encode()).decode()


def _unprocessable(issue):
    message = "The requested action could not be performed."
    return 422, {"name": "UNPROCESSABLE_ENTITY", "message": message, "details": [{"issue": issue}]}


_NOT_FOUND = 404, {"name": "RESOURCE_NOT_FOUND", "message": "It does not exist."}


class ClientCredentials:
    """Mixed into a `SpecFake`. A token expires when it is taken out of `tokens`."""

    def __init__(self, **options):
        super().__init__(**options)
        self.tokens, self.tokens_issued = set(), 0

    def refusal(self, request):
        authorization = request.headers.get("Authorization", "")
        if request.target != "/v1/oauth2/token":
            is_known = authorization.removeprefix("Bearer ") in self.tokens
            return None if is_known else (401, {"error": "invalid_token"})
        if (authorization, request.body) != (_BASIC, b"grant_type=client_credentials"):
            return 401, {"error": "invalid_client"}
        self.tokens.add(token := secrets.token_urlsafe())
        self.tokens_issued += 1
        return 200, {"access_token": token, "token_type": "Bearer", "expires_in": 32400}


class PayPalFake(ClientCredentials, SpecFake):
    spec_name = "paypal-payments.json"

    def __init__(self, port=0):
        super().__init__(port=port)
        self.captures, self.refunds, self._by_key = {}, {}, {}

    def add_payment(self, id, value, currency="USD"):
        self.captures[id] = {"currency_code": currency, "value": value}

    def refunded(self, capture_id):
        return sum(
            Decimal(refund["amount"]["value"])
            for refund in self.refunds.values()
            if refund["capture"] == capture_id and refund["status"] in ("COMPLETED", "PENDING")
        )

    def _get_capture(self, request, kind, capture_id):
        if not (amount := self.captures.get(capture_id)):
            return _NOT_FOUND
        statuses = {0: "COMPLETED", Decimal(amount["value"]): "REFUNDED"}
        status = statuses.get(self.refunded(capture_id), "PARTIALLY_REFUNDED")
        return 200, {"id": capture_id, "status": status, "amount": amount}

    def _get_refund(self, request, kind, refund_id):
        if not (refund := self.refunds.get(refund_id)):
            return _NOT_FOUND
        return 200, {name: refund[name] for name in ("id", "status", "amount")}

    def _refund(self, request, kind, capture_id):
        key = request.headers.get("PayPal-Request-Id")
        if key and key in self._by_key:
            return 201, {name: self._by_key[key][name] for name in ("id", "status")}
        if not (paid := self.captures.get(capture_id)):
            return _NOT_FOUND
        left = Decimal(paid["value"]) - self.refunded(capture_id)
        amount = request.json.get("amount", paid | {"value": str(left)})
        if amount["currency_code"] != paid["currency_code"]:
            return _unprocessable("REFUND_CAPTURE_CURRENCY_MISMATCH")
        if not 0 < Decimal(amount["value"]) <= left:
            return _unprocessable("REFUND_AMOUNT_EXCEEDED")
        id = f"R{len(self.refunds) + 1:016}"
        status = {"pending": "PENDING", "decline": "FAILED"}.get(kind, "COMPLETED")
        refund = {"id": id, "status": status, "amount": amount, "capture": capture_id, "key": key}
        self.refunds[id] = self._by_key[key] = refund
        return 201, {"id": id, "status": status}

    operations = {
        "captures.get": _get_capture,
        "captures.refund": _refund,
        "refunds.get": _get_refund,
    }
