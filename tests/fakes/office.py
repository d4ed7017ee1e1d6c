"""The demo back office, with faults scripted on top."""

from datetime import UTC, datetime, timedelta

from standardwebhooks.webhooks import Webhook

from console.demo.office.ledger import Ledger, new_id, stamp
from console.demo.office.server import OfficeHandler
from console.demo.office.steps import Office
from tests.fakes.provider import ANY_STEP, FakeProvider, drop, secret, send


class _Office(Office):
    def __init__(self, idempotent):
        super().__init__(Ledger(":memory:"))
        self.idempotent = idempotent
        self.forgotten = set()

    def execute(self, handler, request):
        if self.idempotent and request.action_id not in self.forgotten:
            return super().execute(handler, request)
        with self.ledger.transaction():
            self.forgotten.discard(request.action_id)
            earlier = self.ledger.get("outcomes", request.action_id)
            self.ledger.rows("DELETE FROM outcomes WHERE id = ?", request.action_id)
            outcome = self.perform(handler, request)
            # A look-up still finds the first effect when the second is refused.
            if earlier and outcome["status"] == "failed":
                self.ledger.change("outcomes", request.action_id, reply=earlier["reply"])
            return outcome


class _Handler(OfficeHandler):
    def serve(self, tool, step, body):
        self.server.fake.serve(self, tool, step, body)


class OfficeFake(FakeProvider):
    def __init__(self, idempotent=True, port=0):
        super().__init__(_Handler, port)
        self._office = _Office(idempotent)
        self._server.signatures = Webhook(secret("OFFICE_SECRET"))
        self._replies = {}
        self.ledger = self._office.ledger
        self.last_request = None

    def serve(self, handler, tool, step, body):
        assert handler.path == f"/{tool}/{step}"
        assert step != "execute" or handler.headers["Idempotency-Key"] == body["action_id"]
        self.last_request = body
        kind = self.arrive(step)
        if kind in ANY_STEP:
            return self.misbehave(handler, kind)
        if step in self._replies:
            return send(handler, *self._replies[step])
        if step == "execute" and self.delay:
            self.stopping.wait(self.delay)
        if kind == "decline":
            declined = {"status": "failed", "message": "The bank declined it."}
            return send(handler, 200, self._office.outcome_of(body["action_id"]) or declined)
        if kind == "500_then_pay_late":
            self._late.append(lambda: self._office.answer(tool, step, body))
            return self.misbehave(handler, "500")
        repeated = kind == "pending" and self._office.outcome_of(body["action_id"])
        status, answer = self._office.answer(tool, step, body)
        if kind == "pending" and answer["status"] == "succeeded" and not repeated:
            answer["status"] = "submitted"
            self.set_refund_status(answer.get("reference"), "submitted")
        if kind == "pay_then_drop":
            return drop(handler)
        if kind == "pay_then_500":
            return self.misbehave(handler, "500")
        return send(handler, status, answer)

    def always_reply(self, step, body, status=200):
        """Answer every such step with this JSON value or these bytes."""
        self._replies[step] = (status, body)

    def add_payment(self, id, amount, currency, customer=None, **more):
        """`more`: created (ISO 8601), description, method, tag, fee, payout_id, bank."""
        if created := more.pop("created", None):
            more["created_at"] = stamp(datetime.fromisoformat(created))
        return self.ledger.add(
            "payments", id, amount=amount, currency=currency, customer=customer, **more
        )

    def add_opportunity(self, id, stage="qualified", **more):
        columns = {"name": "Sample deal", "amount": 500000, "currency": "USD", **more}
        return self.ledger.add("opportunities", id, stage=stage, **columns)

    @property
    def refunds(self):
        return self.ledger.rows(
            "SELECT id AS reference, action_id, payment, amount, currency, status FROM refunds"
            " ORDER BY rowid"
        )

    def refund_in_dashboard(self, payment_id, amount, action_id=None):
        return self.ledger.add(
            "refunds",
            new_id("rf"),
            action_id=action_id,
            payment=payment_id,
            amount=amount,
            currency=self.ledger.get("payments", payment_id)["currency"],
            status="succeeded",
        )

    def set_refund_status(self, reference, status):
        self.ledger.change("refunds", reference, status=status)

    def open_dispute(self, payment_id):
        payment = self.ledger.get("payments", payment_id)
        return self.ledger.add(
            "chargebacks",
            new_id("txn_cb"),
            payment=payment_id,
            amount=payment["amount"],
            currency=payment["currency"],
            reason="product_not_received",
            respond_by=stamp(datetime.now(UTC) + timedelta(days=7)),
        )

    def dispute_status(self, id):
        return self.ledger.get("chargebacks", id)["status"]

    def tag_of(self, id):
        return self.ledger.get("payments", id)["tag"]

    def set_tag(self, id, tag):
        self.ledger.change("payments", id, tag=tag)

    def forget_keys(self):
        """A repeated key runs as a new write. Look-ups still find what was done."""
        self._office.forgotten |= {row["id"] for row in self.ledger.rows("SELECT id FROM outcomes")}
