"""`search_ledger_entries` over Stripe's balance transactions."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import stripe

from approvals.connectors.paging import DEFAULT_ROWS, bad_cursor
from approvals.connectors.protocol import Call, Refused
from approvals.connectors.stripe.api import Api, NotInAccount, Object, every, moment
from approvals.connectors.stripe.units import from_stripe

# Stripe has no sums, so totals cost one request for each hundred entries.
MAX_ROWS_SCANNED = 1000
_TYPES = {"charge": "payment", "dispute": "chargeback"}


def search_entries(api: Api, call: Call) -> Object:
    arguments = call.arguments
    limit, wanted = arguments.get("limit", DEFAULT_ROWS), arguments.get("type")
    first_page = "cursor" not in arguments
    rows: list[Object] = []
    scanned: list[Object] = []
    try:
        for entry in islice(_entries(api, arguments), MAX_ROWS_SCANNED + 1):
            scanned.append(row := _row(entry))
            if len(scanned) <= MAX_ROWS_SCANNED and wanted in (None, row["type"]):
                rows.append(row)
            if not first_page and len(rows) > limit:
                break
    except stripe.InvalidRequestError as error:
        refusal = Refused("bad_filter", f"Stripe says: {error.user_message}")
        if error.param == "starting_after":
            refusal = bad_cursor()
        if "payout_id" in arguments and error.code == "resource_missing":
            refusal = NotInAccount(refusal.code, refusal.message)
        raise refusal from None
    partial = len(scanned) > MAX_ROWS_SCANNED
    found: Object = {"items": rows[:limit]}
    if len(rows) > limit:
        found["next_cursor"] = rows[limit - 1]["id"]
    elif partial:
        found["next_cursor"] = scanned[MAX_ROWS_SCANNED - 1]["id"]
    if not first_page:
        return {**found, "note": "The count and totals are on the first page."}
    if partial:
        found["note"] = (
            f"The count and totals cover only the newest {MAX_ROWS_SCANNED:,} entries. "
            "Search fewer days, or one payout."
        )
    elif api.settings.connected_accounts and not {"transaction_id", "payout_id"} & {*arguments}:
        found["note"] = (
            "This is the platform's own ledger. For a seller's, give a payment or a payout."
        )
    sums: Counter[str] = Counter()
    for row in rows:
        sums[row["currency"]] += row["amount"]
    totals = [{"currency": currency, "amount": sums[currency]} for currency in sorted(sums)]
    return {**found, "count": len(rows), "totals": totals, "partial": partial}


def _entries(api: Api, arguments: dict[str, Any]) -> Iterator[Object]:
    lister, cursor = api.v1.balance_transactions.list, arguments.get("cursor")
    days = {}
    if "from_date" in arguments:
        days["gte"] = _midnight(arguments["from_date"])
    if "to_date" in arguments:
        days["lte"] = _midnight(arguments["to_date"]) + 86399
    created, payout = days or None, arguments.get("payout_id")
    if "transaction_id" not in arguments:
        return every(lister, created=created, payout=payout, starting_after=cursor)
    charge = api.charge(arguments["transaction_id"])
    sources = [*api.disputes_of(charge), *api.refunds_of(charge), charge]
    entries = [
        entry
        for each in sources
        for entry in every(lister, created=created, source=each["id"])
        if not payout or is_in_payout(api, entry, payout)
    ]
    entries.sort(key=lambda entry: -entry["created"])
    ids = [None, *(entry["id"] for entry in entries)]
    if cursor not in ids:
        raise bad_cursor()
    return iter(entries[ids.index(cursor) :])


def is_in_payout(api: Api, entry: Object, payout_id: str) -> bool:
    """Stripe refuses `payout` beside `source`, so read what the payout holds from that second."""
    created = {"gte": entry["created"], "lte": entry["created"]}
    lister = api.v1.balance_transactions.list
    return any(
        each["id"] == entry["id"] for each in every(lister, payout=payout_id, created=created)
    )


def _midnight(day: str) -> int:
    return int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())


def _row(entry: Object) -> Object:
    return {
        "id": entry["id"],
        "type": _TYPES.get(entry["reporting_category"], entry["reporting_category"]),
        "amount": from_stripe(entry["amount"], entry["currency"]),
        "currency": entry["currency"].upper(),
        "created_at": moment(entry["created"]),
        "source_id": entry["source"],
    }
