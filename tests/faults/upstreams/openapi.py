"""An OpenAPI service that revokes tokens early, forgets keys and pays whatever it is asked."""

import os
import time

from tests.fakes.openapi import paypal
from tests.fakes.openapi.paypal import ClientCredentials
from tests.fakes.openapi.service import SpecFake, spec_path
from tests.faults.providers import TIMEOUT, WINDOW, Unreliable

# Far less than it says when it gives one out.
TOKEN_SECONDS = 3

CONFIGURATION = """
[connectors.openapi]
kind = "openapi"
spec = '{spec}'
base_url = "{url}"
auth = {{ token_url = "/v1/oauth2/token", client_id_env = "PAYPAL_ID", client_secret_env = "PAYPAL_SECRET" }}
idempotency = {{ field = "idempotency_key" }}
idempotency_window = "{window}s"
timeout = "{timeout}s"

[tools.get_sale]
connector = "openapi"
operation = "GetPayment"
effect = "read"

[tools.get_sale_refund]
connector = "openapi"
operation = "GetPaymentRefund"
effect = "read"

[tools.refund_sale]
connector = "openapi"
operation = "RefundPayment"
effect = "irreversible"
target = "body.payment_id"
require = ["body.payment_id", "body.reason", "body.amount_money.amount"]
owner = "facts.sale.payment.customer_id"
money = {{ amount = "body.amount_money.amount", fixed_currency = "USD", available = "facts.sale.left" }}
submitted_when = "reply.json.refund.status == 'submitted'"
failed_when = "reply.json.refund.status == 'failed'"
done_when = "arguments.body.reason in facts.sale.reasons_paid"

[tools.refund_sale.facts]
sale = {{ read = "get_sale", with = {{ payment_id = "arguments.body.payment_id" }} }}

[tools.refund_sale.follow]
read = "get_sale_refund"
with = {{ refund_id = "reference" }}
succeeded_when = "result.refund.status == 'succeeded'"
failed_when = "result.refund.status == 'failed'"
"""  # noqa: E501


class Till(Unreliable, ClientCredentials, SpecFake):
    tool = "refund_sale"
    spec_name = "square.json"

    def __init__(self, injected):
        super().__init__(injected)
        os.environ.update(paypal.ENVIRONMENT)
        self._payments, self._refunds, self._keys = {}, {}, {}
        self._revoked_at = time.monotonic()

    @staticmethod
    def arguments(key, payment, cents):
        money = {"amount": cents, "currency": "USD"}
        return {"body": {"payment_id": payment, "amount_money": money, "reason": key}}

    @staticmethod
    def terms(arguments):
        return arguments["body"]["payment_id"], arguments["body"]["amount_money"]["amount"]

    def configuration(self):
        spec = spec_path(self.spec_name)
        return CONFIGURATION.format(spec=spec, url=self.url, window=WINDOW, timeout=TIMEOUT)

    def add_payment(self, id, cents, currency, customer):
        self._payments[id] = {"total": cents, "customer": customer, "refunds": []}

    @property
    def refunds(self):
        return [dict(refund) for refund in list(self._refunds.values())]

    def set_refund_status(self, reference, status):
        self._refunds[reference]["status"] = status

    def serve(self, handler, request):
        self.requests.clear()
        key = request.json["idempotency_key"] if request.target == "/v2/refunds" else None
        with self.books:
            if time.monotonic() > self._revoked_at + TOKEN_SECONDS:
                self.tokens, self._revoked_at = set(), time.monotonic()
            # A write counts under its key as it stood on arrival, however late it finishes.
            if key and (key not in self._keys or self._keys[key]["until"] <= time.monotonic()):
                self._keys[key] = {"until": time.monotonic() + WINDOW, "refund": None}
            request.held_key = self._keys.get(key)
        # The patch `provider-key` puts something new after the action's id.
        request.action_id = key and key.partition(":")[0]
        self.serve_as(handler, request.action_id, lambda: SpecFake.serve(self, handler, request))

    def arrive(self, step):
        return super().arrive(step if step == "execute" else "check")

    def _get_payment(self, request, kind, payment_id):
        payment = self._payments[payment_id]
        standing = [refund for refund in payment["refunds"] if refund["status"] != "failed"]
        return 200, {
            "payment": {"id": payment_id, "customer_id": payment["customer"]},
            "left": payment["total"] - sum(refund["amount"] for refund in standing),
            "reasons_paid": [one["reason"] for one in standing if one["status"] == "succeeded"],
        }

    def _get_refund(self, request, kind, refund_id):
        refund = self._refunds[refund_id]
        money = {"amount": refund["amount"], "currency": "USD"}
        return 200, {"refund": {"id": refund_id, "status": refund["status"], "amount_money": money}}

    def _refund(self, request, kind):
        held, asked = request.held_key, request.json
        if not held["refund"]:
            if kind == "decline":
                return 402, {"errors": [{"code": "REFUND_DECLINED"}]}
            payment, cents = self.terms({"body": asked})
            self.book(request.action_id)
            reference = f"sale_refund_{len(self._refunds)}"
            held["refund"] = self._refunds[reference] = {
                "reference": reference,
                "action_id": request.action_id,
                "payment": payment,
                "amount": cents,
                "status": "submitted" if kind == "pending" else "succeeded",
                "reason": asked["reason"],
            }
            self._payments[payment]["refunds"].append(held["refund"])
        return self._get_refund(request, kind, held["refund"]["reference"])

    operations = {
        "GetPayment": _get_payment,
        "GetPaymentRefund": _get_refund,
        "RefundPayment": _refund,
    }
