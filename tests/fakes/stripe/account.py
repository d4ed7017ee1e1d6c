"""What one Stripe account does with its money. Amounts are in Stripe's units."""

from tests.fakes.stripe.store import Store, StripeError, nested, only

DAY = 86400
# The last digits of these currencies must be zeros.
MULTIPLES = {"isk": 100, "ugx": 100, "bhd": 10, "jod": 10, "kwd": 10, "omr": 10, "tnd": 10}
# A dispute's status before and after its evidence is submitted.
ANSWERED = {
    "needs_response": "under_review",
    "warning_needs_response": "warning_under_review",
    "appeal_needs_response": "appeal_under_review",
}


class Account(Store):
    def __init__(self, id=None):
        """`id` is None for the account that the API key belongs to."""
        super().__init__()
        self.id = id
        self._released = {}

    def charge(self, amount, currency, id=None, intent=None, fee=0, **fields):
        captured = fields.get("captured", True)
        usual = {
            **dict.fromkeys(("customer", "description", "balance_transaction")),
            **dict.fromkeys(("transfer", "transfer_data", "transfer_group", "source_transfer")),
            **dict.fromkeys(("application_fee", "application_fee_amount")),
            "amount": amount,
            "amount_captured": amount if captured else 0,
            "amount_refunded": 0,
            "currency": currency,
            "status": "succeeded",
            "captured": True,
            "disputed": False,
            "metadata": {},
            "payment_method_details": {"type": "card", "card": {"brand": "visa", "last4": "4242"}},
        }
        intent = self.add("pi", intent, customer=fields.get("customer"))
        charge = self.add("ch", id, **usual | fields, payment_intent=intent["id"])
        intent["latest_charge"] = charge["id"]
        if captured:
            self.book(charge, "charge", amount, fee)
        return charge

    def book(self, source, type, amount, fee=0, category=None):
        entry = self.add(
            "txn",
            source=source["id"],
            type=type,
            reporting_category=category or type,
            amount=amount,
            fee=fee,
            net=amount - fee,
            currency=source["currency"],
            created=source["created"],
            status="pending",
            available_on=source["created"] + 2 * DAY,
        )
        source["balance_transaction"] = entry["id"]

    def create_payment_intent(self, params):
        only(params, "amount", "currency", "confirm", "payment_method", "automatic_payment_methods")
        if params.get("confirm", "").lower() != "true" or "payment_method" not in params:
            raise StripeError(400, "The fake makes only confirmed payments.", param="confirm")
        charge = self.charge(int(params["amount"]), params["currency"])
        return self.objects[charge["payment_intent"]]

    def refund(self, params, status="succeeded"):
        flags = ("reverse_transfer", "refund_application_fee")
        only(params, "charge", "payment_intent", "amount", "reason", "metadata", *flags)
        if "payment_intent" in params:
            intent = self.get("payment_intent", params["payment_intent"], 400)
            params = {**params, "charge": intent["latest_charge"]}
        charge = self.get("charge", params.get("charge"), 400, "charge")
        left = self._refundable(charge)
        amount = int(params.get("amount", left))
        if left <= 0:
            raise StripeError(400, "Charge has already been refunded.", "charge_already_refunded")
        if amount > left:
            raise StripeError(400, "Refund amount is greater than unrefunded amount on charge.")
        if amount < 1 or amount % MULTIPLES.get(charge["currency"], 1):
            raise StripeError(400, "Invalid amount for this currency.", param="amount")
        reverses, returns_fee = (params.get(flag, "").lower() == "true" for flag in flags)
        if reverses and not charge["transfer"]:
            raise StripeError(400, "The charge has no transfer to reverse.")
        if returns_fee and not charge["application_fee"]:
            raise StripeError(400, "The charge has no application fee.")
        if returns_fee and charge["transfer"] and not reverses:
            raise StripeError(400, "The fee can be refunded only if the transfer is reversed.")
        refund = self.add_refund(
            charge,
            amount,
            status,
            reason=params.get("reason"),
            metadata=nested(params, "metadata"),
            transfer_reversal=f"trr_{len(self.objects)}" if reverses else None,
        )
        self.book(refund, "refund", -amount)
        return refund

    def _refundable(self, charge):
        disputes = self.lists["dispute", "charge", charge["id"]]
        if not all(dispute["is_charge_refundable"] for dispute in disputes):
            raise StripeError(400, "This charge has been charged back.", "charge_disputed")
        lost = sum(dispute["amount"] for dispute in disputes if dispute["status"] == "lost")
        refunded = charge["amount_refunded"] - self._released.get(charge["id"], 0)
        return charge["amount_captured"] - refunded - lost

    def add_refund(self, charge, amount, status="succeeded", **fields):
        usual = {
            **dict.fromkeys(("reason", "balance_transaction", "source_transfer_reversal")),
            "charge": charge["id"],
            "payment_intent": charge["payment_intent"],
            "amount": amount,
            "currency": charge["currency"],
            "metadata": {},
        }
        refund = self.add("re", **usual | fields)
        self.set_refund_status(refund, status)
        return refund

    def release(self, charge):
        """Before API version 2025-03-31, what was not captured came back as a refund."""
        rest = self._released[charge["id"]] = charge["amount"] - charge["amount_captured"]
        refund = self.add_refund(charge, rest)
        if charge["captured"]:
            self.book(refund, "refund", -rest, category="partial_capture_reversal")

    def set_refund_status(self, refund, status):
        refund["status"] = status
        refund["failure_reason"] = "expired_or_canceled_card" if status == "failed" else None
        refund["pending_reason"] = "insufficient_funds" if status == "pending" else None
        self.objects[refund["charge"]]["amount_refunded"] = sum(
            each["amount"]
            for each in self.lists["refund", "charge", refund["charge"]]
            if each["status"] not in ("failed", "canceled")
        )

    def update_charge(self, id, params):
        only(params, "metadata")
        charge = self.get("charge", id)
        _merge_metadata(charge, params)
        return charge

    def update_dispute(self, id, params):
        only(params, "evidence", "submit", "metadata")
        dispute = self.get("dispute", id)
        if evidence := nested(params, "evidence"):
            self._answerable(dispute)
            appealing = dispute["status"] == "appeal_needs_response"
            if any(name.startswith("appeal]") != appealing for name in evidence):
                raise StripeError(400, "That evidence is not for this stage.", param="evidence")
            if appealing:
                evidence = {"appeal": {"card": nested(params, "evidence[appeal][card]")}}
            dispute["evidence"].update(evidence)
            if params.get("submit", "true").lower() == "true":
                self.set_dispute_status(dispute, ANSWERED[dispute["status"]])
                dispute["evidence_details"]["submission_count"] += 1
        _merge_metadata(dispute, params)
        return dispute

    def close_dispute(self, id, key=None):
        dispute = self.get("dispute", id)
        self._answerable(dispute)
        self.set_dispute_status(dispute, "lost")
        self.add(
            "evt",
            type="charge.dispute.closed",
            data={"object": dict(dispute)},
            request={"idempotency_key": key},
        )
        return dispute

    def set_dispute_status(self, dispute, status):
        partly = dispute["amount"] < self.objects[dispute["charge"]]["amount_captured"]
        dispute["status"] = status
        dispute["is_charge_refundable"] = status.startswith(("warning_", "won", "prevented")) or (
            status == "lost" and partly
        )

    def _answerable(self, dispute):
        if dispute["status"] not in ANSWERED:
            raise StripeError(400, "This dispute is already closed or under review.")


def _merge_metadata(target, params):
    merged = {**target["metadata"], **nested(params, "metadata")}
    target["metadata"] = {key: value for key, value in merged.items() if value}
