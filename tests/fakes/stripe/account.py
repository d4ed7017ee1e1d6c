"""The objects of one Stripe account and the routes over them. Amounts are in Stripe's units."""

import secrets
import time
from collections import defaultdict

DAY = 86400
ANSWERABLE = ("needs_response", "warning_needs_response")
# The last digits of these currencies must be zeros.
MULTIPLES = {"isk": 100, "ugx": 100, "bhd": 10, "jod": 10, "kwd": 10, "omr": 10, "tnd": 10}
_KINDS = {
    "ch": "charge",
    "pi": "payment_intent",
    "re": "refund",
    "dp": "dispute",
    "po": "payout",
    "evt": "event",
    "txn": "balance_transaction",
}
_PARENTS = ("charge", "customer", "source", "payout")


class StripeError(Exception):
    def __init__(self, status, message, code=None, type="invalid_request_error", param=None):
        self.status = status
        self.body = {"error": {"type": type, "code": code, "message": message, "param": param}}


class Account:
    def __init__(self):
        self.objects = {}
        # Oldest first, under (kind,) and under (kind, parent's field, parent's id).
        self.lists = defaultdict(list)
        self._places = {}

    def add(self, prefix, id=None, **fields):
        kind = _KINDS[prefix]
        id = id or f"{prefix}_{secrets.token_hex(12)}"
        made = {"id": id, "object": kind, "created": int(time.time()), "livemode": False, **fields}
        self.objects[id] = made
        self.index(made, (kind,))
        for name in _PARENTS:
            if made.get(name):
                self.index(made, (kind, name, made[name]))
        return made

    def index(self, made, key):
        self._places[key, made["id"]] = len(self.lists[key])
        self.lists[key].append(made)

    def get(self, kind, id, status=404, param="id"):
        if self.objects.get(id, {}).get("object") != kind:
            raise StripeError(status, f"No such {kind}: '{id}'", "resource_missing", param=param)
        return self.objects[id]

    def book(self, source, type, amount, fee=0):
        entry = self.add(
            "txn",
            source=source["id"],
            type=type,
            reporting_category="dispute" if type == "adjustment" else type,
            amount=amount,
            fee=fee,
            net=amount - fee,
            currency=source["currency"],
            created=source["created"],
            status="pending",
            available_on=source["created"] + 2 * DAY,
        )
        source.setdefault("balance_transaction", entry["id"])

    def retrieve(self, kind, id, params):
        found = dict(self.get(kind, id))
        for name, field in params.items():
            if name.startswith("expand[") and found[field]:
                found[field] = self.objects[found[field]]
        return found

    def list(self, kind, params):
        limit = int(params.get("limit", 10))
        if not 1 <= limit <= 100:
            raise StripeError(400, "Invalid limit: must be between 1 and 100", param="limit")
        for parent in {"charge", "payout"} & {*params}:
            self.get(parent, params[parent], 400, parent)
        keys = [(kind, name, params[name]) for name in _PARENTS if name in params] or [(kind,)]
        key = keys[0]
        rows, found = self.lists[key], []
        end = len(rows)
        if after := params.get("starting_after"):
            self.get(kind, after, 400, "starting_after")
            end = self._places.get((key, after), 0)
        for place in range(end - 1, -1, -1):
            in_all = all((each, rows[place]["id"]) in self._places for each in keys)
            if in_all and _matches(rows[place], params):
                found.append(rows[place])
            if len(found) > limit:
                break
        return {"object": "list", "data": found[:limit], "has_more": len(found) > limit}

    def refund(self, params, status="succeeded"):
        if "payment_intent" in params:
            intent = self.get("payment_intent", params["payment_intent"], 400)
            params = {**params, "charge": intent["latest_charge"]}
        charge = self.get("charge", params.get("charge"), 400, "charge")
        left = charge["amount_captured"] - charge["amount_refunded"]
        amount = int(params.get("amount", left))
        disputes = self.lists["dispute", "charge", charge["id"]]
        if any(dispute["status"] != "won" for dispute in disputes):
            raise StripeError(400, "This charge has been charged back.", "charge_disputed")
        if not left:
            raise StripeError(400, "Charge has already been refunded.", "charge_already_refunded")
        if amount > left:
            raise StripeError(400, "Refund amount is greater than unrefunded amount on charge.")
        if amount < 1 or amount % MULTIPLES.get(charge["currency"], 1):
            raise StripeError(400, "Invalid amount for this currency.", param="amount")
        refund = self.add(
            "re",
            charge=charge["id"],
            amount=amount,
            currency=charge["currency"],
            reason=params.get("reason"),
            metadata=_nested(params, "metadata"),
        )
        self.book(refund, "refund", -amount)
        self.set_refund_status(refund, status)
        return refund

    def set_refund_status(self, refund, status):
        refund["status"] = status
        refund["failure_reason"] = "expired_or_canceled_card" if status == "failed" else None
        self.objects[refund["charge"]]["amount_refunded"] = sum(
            each["amount"]
            for each in self.lists["refund", "charge", refund["charge"]]
            if each["status"] not in ("failed", "canceled")
        )

    def update_charge(self, id, params):
        charge = self.get("charge", id)
        _merge_metadata(charge, params)
        return charge

    def update_dispute(self, id, params):
        dispute = self.get("dispute", id)
        if evidence := _nested(params, "evidence"):
            self._answerable(dispute)
            dispute["evidence"].update(evidence)
            if params.get("submit", "true").lower() == "true":
                dispute["status"] = "under_review"
                dispute["evidence_details"]["submission_count"] += 1
        _merge_metadata(dispute, params)
        return dispute

    def close_dispute(self, id, key=None):
        dispute = self.get("dispute", id)
        self._answerable(dispute)
        dispute["status"] = "lost"
        self.add(
            "evt",
            type="charge.dispute.closed",
            data={"object": dict(dispute)},
            request={"idempotency_key": key},
        )
        return dispute

    def _answerable(self, dispute):
        if dispute["status"] not in ANSWERABLE:
            raise StripeError(400, "This dispute is already closed or under review.")


def _nested(params, name):
    return {
        key[len(name) + 1 : -1]: value
        for key, value in params.items()
        if key.startswith(f"{name}[")
    }


def _merge_metadata(target, params):
    merged = {**target["metadata"], **_nested(params, "metadata")}
    target["metadata"] = {key: value for key, value in merged.items() if value}


def _matches(row, params):
    for field in ("created", "arrival_date"):
        bounds = {name: int(value) for name, value in _nested(params, field).items()}
        if bounds and not bounds.get("gte", 0) <= row[field] <= bounds.get("lte", 2**40):
            return False
    return params.get("type") in (None, row.get("type"))
