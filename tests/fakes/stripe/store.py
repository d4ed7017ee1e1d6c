"""The objects of one Stripe account, and how they are retrieved, listed and expanded."""

import secrets
import time
from collections import defaultdict

_KINDS = {
    "ch": "charge",
    "pi": "payment_intent",
    "re": "refund",
    "dp": "dispute",
    "po": "payout",
    "evt": "event",
    "txn": "balance_transaction",
}
_PARENTS = ("charge", "customer", "source", "payout", "payment_intent")
# What each list can be filtered by. Stripe refuses any other parameter.
_FILTERS = {
    "charge": {"created", "customer", "payment_intent"},
    "refund": {"created", "charge", "payment_intent"},
    "dispute": {"created", "charge", "payment_intent"},
    "payout": {"created", "arrival_date"},
    "event": {"created", "type"},
    "balance_transaction": {"created", "type", "payout", "source"},
}


class StripeError(Exception):
    def __init__(self, status, message, code=None, type="invalid_request_error", param=None):
        self.status = status
        self.body = {"error": {"type": type, "code": code, "message": message, "param": param}}


class Store:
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

    def retrieve(self, kind, id, params):
        only(params, "expand")
        return self._expanded(self.get(kind, id), nested(params, "expand").values())

    def _expanded(self, found, paths):
        found = dict(found)
        for path in paths:
            field, _, rest = path.partition(".")
            if (found["object"], field) == ("charge", "refunds"):
                found[field] = self.list("refund", {"charge": found["id"]})
            elif field not in found:
                raise StripeError(400, f"This property cannot be expanded ({field}).")
            elif field == "data":
                found[field] = [self._expanded(row, [rest]) for row in found[field]]
            elif found[field]:
                found[field] = self._expanded(self.objects[found[field]], filter(None, [rest]))
        return found

    def list(self, kind, params):
        only(params, "limit", "starting_after", "expand", *_FILTERS[kind])
        limit = int(params.get("limit", 10))
        if not 1 <= limit <= 100:
            raise StripeError(400, "Invalid limit: must be between 1 and 100", param="limit")
        if {"payout", "source"} <= {*params}:
            raise StripeError(400, "Give only one of payout and source.", param="payout")
        for parent in {"charge", "payout", "payment_intent"} & {*params}:
            self.get(parent, params[parent], 400, parent)
        if "payout" in params and not self.objects[params["payout"]]["automatic"]:
            raise StripeError(400, "Only an automatic payout can be filtered on.", param="payout")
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
        page = {"object": "list", "data": found[:limit], "has_more": len(found) > limit}
        return self._expanded(page, nested(params, "expand").values())


def only(params, *known):
    for name in params:
        if name.partition("[")[0] not in known:
            raise StripeError(400, f"Unknown parameter: {name}", "parameter_unknown", param=name)


def nested(params, name):
    return {
        key[len(name) + 1 : -1]: value
        for key, value in params.items()
        if key.startswith(f"{name}[")
    }


def _matches(row, params):
    for field in ("created", "arrival_date"):
        bounds = {name: int(value) for name, value in nested(params, field).items()}
        if bounds and not bounds.get("gte", 0) <= row[field] <= bounds.get("lte", 2**40):
            return False
    return params.get("type") in (None, row.get("type"))
