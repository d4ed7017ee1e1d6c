"""Square's payments and refunds, behind a bearer token."""

from tests.fakes.openapi.service import SpecFake

ENVIRONMENT = {"SQUARE_TOKEN": "token-for-tests"}
MAX_KEY_CHARACTERS = 45


def _error(status, code):
    return status, {
        "errors": [{"category": "API_ERROR", "code": code, "detail": "It was refused."}]
    }


class SquareFake(SpecFake):
    spec_name = "square.json"

    def __init__(self, port=0):
        super().__init__(port)
        self.payments, self.refunds = {}, {}
        self.tokens = set(ENVIRONMENT.values())
        self._by_key = {}

    def add_payment(self, id, amount, currency="USD", customer="CUSTOMER1"):
        money = {"amount": amount, "currency": currency}
        self.payments[id] = {"id": id, "status": "COMPLETED", "total_money": money}
        if customer:
            self.payments[id]["customer_id"] = customer

    def refunded(self, payment_id):
        return sum(
            refund["amount_money"]["amount"]
            for refund in self.refunds.values()
            if refund["payment_id"] == payment_id and refund["status"] in ("COMPLETED", "PENDING")
        )

    def refusal(self, request):
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return _error(401, "ACCESS_TOKEN_EXPIRED")
        return None if request.headers["Square-Version"] else _error(400, "INVALID_SQUARE_VERSION")

    def _get_payment(self, request, kind, payment_id):
        if not (payment := self.payments.get(payment_id)):
            return _error(404, "NOT_FOUND")
        if refunded := self.refunded(payment_id):
            payment = payment | {"refunded_money": payment["total_money"] | {"amount": refunded}}
        return 200, {"payment": payment}

    def _get_refund(self, request, kind, refund_id):
        refund = self.refunds.get(refund_id)
        return (200, {"refund": dict(refund)}) if refund else _error(404, "NOT_FOUND")

    def _refund(self, request, kind):
        asked = request.json
        if len(key := asked["idempotency_key"]) > MAX_KEY_CHARACTERS:
            return _error(400, "VALUE_TOO_LONG")
        if key in self._by_key:
            first, refund = self._by_key[key]
            is_same = first == asked
            return (
                (200, {"refund": dict(refund)})
                if is_same
                else _error(400, "IDEMPOTENCY_KEY_REUSED")
            )
        if not (payment := self.payments.get(asked.get("payment_id"))):
            return _error(404, "NOT_FOUND")
        money, paid = asked["amount_money"], payment["total_money"]
        if money["currency"] != paid["currency"]:
            return _error(400, "CURRENCY_MISMATCH")
        if not 0 < money["amount"] <= paid["amount"] - self.refunded(payment["id"]):
            return _error(400, "REFUND_AMOUNT_INVALID")
        refund = {
            "id": f"{payment['id']}_{len(self.refunds) + 1}",
            "status": "REJECTED" if kind == "decline" else "PENDING",
            "amount_money": money,
            "payment_id": payment["id"],
        }
        self.refunds[refund["id"]], self._by_key[key] = refund, (asked, refund)
        return 200, {"refund": dict(refund)}

    operations = {
        "GetPayment": _get_payment,
        "GetPaymentRefund": _get_refund,
        "RefundPayment": _refund,
    }
