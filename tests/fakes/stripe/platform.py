"""What a test does at Stripe. Amounts are ISO 4217 minor units, both ways."""

import threading
import time
from datetime import datetime
from fractions import Fraction

from tests.fakes.stripe.account import DAY, Account

SCALES = {"isk": Fraction(100), "ugx": Fraction(100), "mga": Fraction(1, 100)}
STATUSES = {"pending": "submitted", "requires_action": "submitted", "canceled": "failed"}


def _theirs(amount, currency):
    return int(amount * SCALES.get(currency.lower(), 1))


class Platform:
    def __init__(self):
        self.account = Account()
        # By the value of the Stripe-Account header.
        self.accounts = {None: self.account}
        self._lock = threading.RLock()

    def connected(self, id):
        return self.accounts.setdefault(id, Account(id))

    def holder_of(self, id):
        return next(account for account in self.accounts.values() if id in account.objects)

    def object(self, id):
        return self.holder_of(id).objects[id]

    def add_payment(self, id, amount, currency, customer=None, **more):
        """`more`: created (ISO 8601), fee, tag, payment_intent, or any field of a charge.

        For Connect: `account` makes it a direct charge there, `destination` a destination charge.
        """
        if isinstance(more.get("created"), str):
            more["created"] = int(datetime.fromisoformat(more["created"]).timestamp())
        intent = more.pop("payment_intent", None) or f"pi_{id[3:]}"
        more["fee"] = _theirs(more.get("fee", 0), currency)
        amount, currency = _theirs(amount, currency), currency.lower()
        if tag := more.pop("tag", ""):
            more["metadata"] = {"tag": tag}
        if more.get("application_fee_amount"):
            more["application_fee"] = f"fee_{id[3:]}"
        with self._lock:
            if seller := more.pop("destination", None):
                more |= {"transfer": f"tr_{id[3:]}", "transfer_data": {"destination": seller}}
                self.connected(seller).charge(
                    amount, currency, f"py_{id[3:]}", source_transfer=more["transfer"]
                )
            account = self.connected(more.pop("account", None))
            charge_id = f"ch_{id[3:]}" if id == intent else id
            account.charge(amount, currency, charge_id, intent, customer=customer, **more)
        return id

    def mirrored(self, refund):
        """A reversed transfer shows in the seller's account as a refund of its own."""
        if reversal := refund["transfer_reversal"]:
            charge = self.object(refund["charge"])
            seller = self.accounts[charge["transfer_data"]["destination"]]
            payment = seller.objects[f"py_{charge['id'][3:]}"]
            seller.add_refund(payment, refund["amount"], source_transfer_reversal=reversal)
        return refund

    def release_as_refund(self, payment_id):
        with self._lock:
            self.holder_of(payment_id).release(self.object(payment_id))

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
                for account in self.accounts.values()
                for refund in account.lists["refund",]
                if not refund["source_transfer_reversal"]
            ]

    def refund_in_dashboard(self, payment_id, amount, action_id=None):
        with self._lock:
            currency = self.object(payment_id)["currency"]
            params = {"charge": payment_id, "amount": _theirs(amount, currency)}
            marks = {"metadata[secondkey_action]": action_id} if action_id else {}
            return self.holder_of(payment_id).refund({**params, **marks})["id"]

    def set_refund_status(self, reference, status):
        with self._lock:
            theirs = "pending" if status == "submitted" else status
            self.holder_of(reference).set_refund_status(self.object(reference), theirs)

    def open_dispute(self, payment_id, status="needs_response", amount=None):
        with self._lock:
            account, charge = self.holder_of(payment_id), self.object(payment_id)
            charge["disputed"] = True
            dispute = account.add(
                "dp",
                charge=payment_id,
                amount=_theirs(amount, charge["currency"]) if amount else charge["amount"],
                currency=charge["currency"],
                reason="product_not_received",
                evidence={"receipt": None, "uncategorized_text": None, "enhanced_evidence": {}},
                evidence_details={"due_by": int(time.time()) + 7 * DAY, "submission_count": 0},
                metadata={},
            )
            account.set_dispute_status(dispute, status)
            # An inquiry takes no money.
            if not status.startswith("warning_"):
                account.book(dispute, "adjustment", -dispute["amount"], category="dispute")
            return dispute["id"]

    def dispute_status(self, id):
        return self.object(id)["status"]

    def set_dispute_status(self, id, status):
        with self._lock:
            self.holder_of(id).set_dispute_status(self.object(id), status)

    def pay_out(self, *payment_ids, status="paid"):
        """Make these payments available, and put them in one automatic payout."""
        with self._lock:
            account = self.holder_of(payment_ids[0])
            objects = account.objects
            entries = [objects[objects[id]["balance_transaction"]] for id in payment_ids]
            available = max(entry["available_on"] for entry in entries)
            payout = account.add(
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
                account.index(entry, ("balance_transaction", "payout", payout["id"]))
            account.book(payout, "payout", -payout["amount"])
            return payout["id"]

    def tag_of(self, id):
        return self.object(id)["metadata"].get("tag", "")

    def set_tag(self, id, tag):
        with self._lock:
            self.holder_of(id).update_charge(id, {"metadata[tag]": tag})
