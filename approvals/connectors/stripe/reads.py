"""The read tools at Stripe."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

from approvals.connectors.paging import rows_asked
from approvals.connectors.protocol import Call
from approvals.connectors.stripe.accounts import Accounts
from approvals.connectors.stripe.api import (
    Api,
    NotInAccount,
    Object,
    every,
    metadata,
    moment,
    or_not_found,
    payment_method,
    refund_status,
)
from approvals.connectors.stripe.captures import amount_refunded, true_refunds
from approvals.connectors.stripe.disputes import is_held
from approvals.connectors.stripe.ledger import search_entries
from approvals.connectors.stripe.settlement import settlement
from approvals.connectors.stripe.units import from_stripe


def _order(api: Api, charge: Object) -> Object:
    uncaptured = charge["status"] == "succeeded" and not charge["captured"]
    return {
        "transaction_id": charge["id"],
        "description": charge["description"],
        "amount": from_stripe(charge["amount_captured"] or charge["amount"], charge["currency"]),
        "currency": charge["currency"].upper(),
        "status": "uncaptured" if uncaptured else charge["status"],
        "amount_refunded": from_stripe(amount_refunded(api, charge), charge["currency"]),
        "created_at": moment(charge["created"]),
    }


def _transaction(api: Api, call: Call) -> Object:
    charge = api.payment_of(call)
    disputes = sorted(api.disputes_of(charge), key=is_held)
    found = {
        **_order(api, charge),
        "customer": charge["customer"],
        "disputed": any(map(is_held, disputes)),
        "chargeback_id": disputes[-1]["id"] if disputes else None,
        "payment_method": payment_method(charge),
        "tag": metadata(charge, "tag"),
    }
    if "refunds" in call.arguments.get("fields", ()):
        found["refunds"] = [
            {
                "reference": refund["id"],
                "amount": from_stripe(refund["amount"], refund["currency"]),
                "status": refund_status(refund),
                "created_at": moment(refund["created"]),
            }
            for refund in true_refunds(api, charge)
        ]
    return found


def _chargeback(api: Api, call: Call) -> Object:
    dispute = api.dispute_of(call)
    return {
        "chargeback_id": dispute["id"],
        "transaction_id": dispute["charge"]["id"],
        "customer": dispute["charge"]["customer"],
        "amount": from_stripe(dispute["amount"], dispute["currency"]),
        "currency": dispute["currency"].upper(),
        "reason": dispute["reason"],
        "status": dispute["status"],
        "created_at": moment(dispute["created"]),
        "respond_by": moment(dispute["evidence_details"]["due_by"]),
        # Pointers only: the texts hold the customer's name, address and messages.
        "evidence": [
            {"kind": kind, "pointer": held if _is_file(held) else f"{dispute['id']}#{kind}"}
            for kind, held in {**dispute["evidence"], "appeal": _appeal_text(dispute)}.items()
            if held and isinstance(held, str)
        ],
    }


def _appeal_text(dispute: Object) -> str | None:
    appeal = dispute["evidence"].get("appeal") or {}
    return (appeal.get("card") or {}).get("reason_for_filing")


def _is_file(value: str) -> bool:
    return value.startswith("file_") and value[5:].isalnum()


def _orders(accounts: Accounts, call: Call) -> Object:
    # Without a customer, Stripe would list everyone's.
    if not call.customer:
        return {"items": []}
    # The cursor counts rows. Were it a charge's id, it would tell which ids exist.
    start, limit = rows_asked(call)
    charges = list(islice(_charges_of(accounts, call.customer), start, start + limit + 1))
    return {
        "items": [_order(api, charge) for api, charge in charges[:limit]],
        "next_cursor": str(start + limit) if len(charges) > limit else None,
    }


def _charges_of(accounts: Accounts, customer: str) -> Iterator[tuple[Api, Object]]:
    def owned(api: Api) -> Iterator[tuple[Api, Object]]:
        charges = every(api.v1.charges.list, customer=customer)
        with or_not_found(customer):
            newest = next(charges, None)
        if newest is None:
            raise NotInAccount("not_found", "The customer has no payments here.")
        return ((api, charge) for charge in chain([newest], charges))

    try:
        # A customer belongs to one account.
        return accounts.search(owned)
    except NotInAccount:
        return iter(())


def _wherever_found(read: Callable[[Api, Call], Object]) -> Callable[[Accounts, Call], Object]:
    return lambda accounts, call: accounts.search(lambda api: read(api, call))


READS: dict[str, Callable[[Accounts, Call], Object]] = {
    "lookup_transaction": _wherever_found(_transaction),
    "get_settlement_status": _wherever_found(settlement),
    "search_ledger_entries": _wherever_found(search_entries),
    "summarize_chargeback": _wherever_found(_chargeback),
    "get_my_orders": _orders,
}
