"""Reading, refunding and tagging payments."""

from datetime import datetime, timedelta

from console.demo.office.ledger import Row, new_id, stamp
from console.demo.office.request import Refuse, Request


def _payment(request: Request) -> Row:
    payment = request.find("payments", request.arguments["transaction_id"])
    refunds = request.ledger.rows(
        "SELECT id AS reference, action_id, amount, status, created_at FROM refunds"
        " WHERE payment = ?",
        payment["id"],
    )
    disputes = request.ledger.rows(
        "SELECT id FROM chargebacks WHERE payment = ? AND status != 'won'", payment["id"]
    )
    return {
        **payment,
        "refunds": refunds,
        "amount_refunded": sum(each["amount"] for each in refunds if each["status"] != "failed"),
        "disputed": bool(disputes),
        "chargeback_id": disputes[0]["id"] if disputes else None,
    }


def check_refund(request: Request) -> Row:
    payment = _payment(request)
    facts = {
        "amount_paid": payment["amount"],
        "currency": payment["currency"],
        "disputed": payment["disputed"],
        "destination": payment["method"],
        "description": payment["description"],
        "paid_at": payment["created_at"],
        "refunds": payment["refunds"],
    }
    return {"target": payment["id"], "customer": payment["customer"], "facts": facts}


def refund(request: Request) -> Row:
    payment, amount = _payment(request), request.arguments["amount"]
    if request.arguments["currency"] != payment["currency"]:
        raise Refuse("wrong_currency", f"The payment was made in {payment['currency']}.")
    if not 0 < amount <= payment["amount"] - payment["amount_refunded"]:
        raise Refuse("amount_too_large", "That is more than is left of the payment.")
    if payment["bank"] == "silent":
        return {"status": "unknown"}
    reference = request.ledger.add(
        "refunds",
        new_id("rf"),
        action_id=request.action_id,
        payment=payment["id"],
        amount=amount,
        currency=payment["currency"],
        status=payment["bank"],
    )
    return {"status": payment["bank"], "reference": reference}


def list_refunds(request: Request) -> Row:
    since, until = (datetime.fromisoformat(request.arguments[end]) for end in ("since", "until"))
    rows = request.ledger.rows(
        "SELECT rowid, id AS reference, action_id, payment AS target, amount, currency, status,"
        " (SELECT customer FROM payments WHERE id = refunds.payment) AS customer,"
        " created_at FROM refunds WHERE created_at BETWEEN ? AND ? AND rowid > ?"
        " ORDER BY rowid LIMIT 500",
        *(stamp(since), stamp(until), int(request.arguments["cursor"] or 0)),
    )
    return {"items": rows, "next_cursor": str(rows[-1]["rowid"]) if len(rows) == 500 else None}


def check_tag(request: Request) -> Row:
    payment = _payment(request)
    facts = {"tag": payment["tag"]}
    return {"target": payment["id"], "customer": payment["customer"], "facts": facts}


def tag(request: Request) -> Row:
    payment, new = _payment(request), request.arguments["tag"]
    request.ledger.change("payments", payment["id"], tag=new)
    undo = {
        "tool": "tag_transaction",
        "arguments": {"transaction_id": payment["id"], "tag": payment["tag"]},
        "expect": {"tag": new},
    }
    return {"status": "succeeded", "result": {"tag": new}, "undo": undo}


def lookup_transaction(request: Request) -> Row:
    payment = _payment(request)
    # Secondkey passes on only the fields that the tool declares.
    return {
        **payment,
        "transaction_id": payment["id"],
        "status": "succeeded",
        "payment_method": payment["method"],
    }


def settlement_status(request: Request) -> Row:
    payment = _payment(request)
    return {
        "transaction_id": payment["id"],
        "customer": payment["customer"],
        "status": "paid_out" if payment["payout_id"] else "pending",
        "currency": payment["currency"],
        "gross": payment["amount"],
        "fee": payment["fee"],
        "net": payment["amount"] - payment["fee"],
        "available_on": stamp(datetime.fromisoformat(payment["created_at"]) + timedelta(days=2)),
        "payout_id": payment["payout_id"],
    }


def my_orders(request: Request) -> Row:
    return request.page(
        "SELECT id AS transaction_id, description, amount, currency, 'succeeded' AS status,"
        " created_at, (SELECT coalesce(sum(amount), 0) FROM refunds"
        "  WHERE payment = payments.id AND status != 'failed') AS amount_refunded"
        " FROM payments WHERE customer = ? ORDER BY created_at DESC, id",
        request.customer,
    )


_FILTERS = {
    "transaction_id": "payment = ?",
    "payout_id": "payout_id = ?",
    "from_date": "date(created_at) >= ?",
    "to_date": "date(created_at) <= ?",
    "type": "type = ?",
}


def search_entries(request: Request) -> Row:
    given = [name for name in _FILTERS if name in request.arguments]
    values = [request.arguments[name] for name in given]
    matching = f"FROM entries WHERE {' AND '.join(_FILTERS[name] for name in given) or 'TRUE'}"
    totals = request.ledger.rows(
        f"SELECT currency, sum(amount) AS amount, count(*) AS count {matching} GROUP BY 1", *values
    )
    page = request.page(
        f"SELECT id, type, amount, currency, created_at, id AS source_id {matching}"
        " ORDER BY created_at DESC, id",
        *values,
    )
    count = sum(total.pop("count") for total in totals)
    return {"count": count, "totals": totals, "partial": False, **page}
