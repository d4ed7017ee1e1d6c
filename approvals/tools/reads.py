"""The built-in reads. No field of a result is required: a provider gives what it knows."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from approvals.tools.definition import Tool
from approvals.tools.hooks import Facts, Hook
from approvals.tools.schemas import (
    AMOUNT,
    CHARGEBACK_ID,
    TRANSACTION_ID,
    Schema,
    closed,
    identifier,
    text,
)
from approvals.tools.writes import REFUND_PAYMENT
from approvals.values.states import Effect

MAX_DAYS_SEARCHED = 31


def _of(kind: str, description: str = "") -> Schema:
    return {"type": kind, "description": description} if description else {"type": kind}


def _rows(**fields: Schema) -> Schema:
    return {"type": "array", "items": closed({}, fields)}


def _result(**fields: Schema) -> Schema:
    return closed({}, {**fields, "note": _of("string", "What was left out, and how to get it.")})


def _day(description: str) -> Schema:
    return {"type": "string", "format": "date", "description": f"{description}: YYYY-MM-DD, UTC."}


# Many clients never show a model the schema of a result.
_IN_MINOR_UNITS = "Its amounts are in minor units."
_TEXT = _of("string")
_MINOR = _of("integer", "In ISO 4217 minor units.")
_TIME = _of("string", "ISO 8601.")
_NEXT_CURSOR = _of("string", "Pass it as cursor for the next rows. Absent after the last.")
_PAGING = {
    "limit": {"type": "integer", "minimum": 1, "maximum": 10, "description": "Rows; 5 by default."},
    "cursor": text("The next_cursor of the last result, with the same filter.", 500),
    "source": text("Which system to ask. Leave it out unless an error asks for it.", 64),
}

_PAYMENT = {
    "amount": _MINOR,
    "currency": _TEXT,
    "status": _of("string", "succeeded, pending, uncaptured or failed."),
    "created_at": _TIME,
    "amount_refunded": _MINOR,
    "disputed": _of("boolean"),
    "chargeback_id": _TEXT,
    "description": _TEXT,
    "customer": _TEXT,
    "payment_method": _of("string", "Such as Visa 4242."),
    "tag": _TEXT,
    "refunds": _rows(reference=_TEXT, amount=_MINOR, status=_TEXT, created_at=_TIME),
}
DEFAULT_FIELDS = (
    *("amount", "currency", "status", "created_at"),
    *("amount_refunded", "disputed", "chargeback_id", "description"),
)


class _LookupHook(Hook):
    def shown(self, arguments: Facts, fields: dict[str, Any]) -> dict[str, Any]:
        wanted = {"transaction_id", "note", *(arguments.get("fields") or DEFAULT_FIELDS)}
        return {name: value for name, value in fields.items() if name in wanted}


LOOKUP_TRANSACTION = Tool(
    name="lookup_transaction",
    effect=Effect.READ,
    description=(
        "Read one payment by its id: amount, status, refunds so far and any chargeback. "
        "Not for finding a payment whose id you lack: use get_my_orders or "
        "search_ledger_entries. Not for what can be refunded: use check_refund_eligibility. "
        f"{_IN_MINOR_UNITS}"
    ),
    arguments=closed(
        {"transaction_id": TRANSACTION_ID},
        {
            "fields": {
                "type": "array",
                "items": {"type": "string", "enum": list(_PAYMENT)},
                "maxItems": len(_PAYMENT),
                "description": f"What to return. By default: {', '.join(DEFAULT_FIELDS)}.",
            }
        },
    ),
    result=_result(transaction_id=_TEXT, **_PAYMENT),
    target="transaction_id",
    hook=_LookupHook(),
    customer="optional",
    formats={
        "amount": "money",
        "amount_refunded": "money",
        "created_at": "time",
        "status": "words",
        "refunds.amount": "money",
        "refunds.status": "words",
        "refunds.created_at": "time",
    },
)

GET_SETTLEMENT_STATUS = Tool(
    name="get_settlement_status",
    effect=Effect.READ,
    description=(
        "Say whether the money of one payment has reached the merchant, with its fee and payout. "
        "Not for whether a refund has reached the customer: use get_action or "
        "lookup_transaction. Not for many payments: use search_ledger_entries. "
        f"{_IN_MINOR_UNITS}"
    ),
    arguments=closed({"transaction_id": TRANSACTION_ID}),
    result=_result(
        transaction_id=_TEXT,
        customer=_TEXT,
        status=_of(
            "string", "not_captured, pending, available, in_transit, paid_out or payout_failed."
        ),
        currency=_of("string", "The currency it settles in, which may not be the payment's."),
        gross=_MINOR,
        fee=_MINOR,
        net=_MINOR,
        available_on=_TIME,
        payout_id=_TEXT,
        payout_arrives_on=_TIME,
    ),
    target="transaction_id",
    customer="optional",
    formats={
        "gross": "money",
        "fee": "money",
        "net": "money",
        "status": "words",
        "available_on": "time",
        "payout_arrives_on": "time",
    },
)

SEARCH_LEDGER_ENTRIES = Tool(
    name="search_ledger_entries",
    effect=Effect.READ,
    description=(
        "Count and total ledger entries, and return a few of them, newest first. Give a "
        f"transaction_id, a payout_id, or from_date and to_date spanning at most "
        f"{MAX_DAYS_SEARCHED} days. Not for the details of one payment: use lookup_transaction. "
        "Not for a customer's orders: use get_my_orders. "
        f"{_IN_MINOR_UNITS}"
    ),
    arguments=closed(
        {},
        {
            "transaction_id": identifier("Only this payment, with its refunds and chargebacks."),
            "payout_id": identifier("Only what this payout paid out."),
            "from_date": _day("The first day"),
            "to_date": _day("The last day"),
            "type": {"type": "string", "enum": ["payment", "refund", "chargeback", "payout"]},
            **_PAGING,
        },
    ),
    result=_result(
        count=_of("integer"),
        totals=_rows(currency=_TEXT, amount=_MINOR),
        partial=_of("boolean", "True if count and totals cover only part of what matches."),
        items=_rows(
            id=_TEXT,
            type=_TEXT,
            amount=_of("integer", "In ISO 4217 minor units. Money going out is negative."),
            currency=_TEXT,
            created_at=_TIME,
            source_id=_of("string", "The payment, refund, chargeback or payout behind it."),
        ),
        next_cursor=_NEXT_CURSOR,
    ),
    formats={"totals.amount": "money", "items.amount": "money", "items.created_at": "time"},
)

SUMMARIZE_CHARGEBACK = Tool(
    name="summarize_chargeback",
    effect=Effect.READ,
    description=(
        "Read one chargeback: its reason, amount and deadline, and which evidence is on file. "
        "Not for answering it: use submit_chargeback_evidence or accept_chargeback. Not for "
        "finding its id: use lookup_transaction. "
        f"{_IN_MINOR_UNITS}"
    ),
    arguments=closed({"chargeback_id": CHARGEBACK_ID}),
    result=_result(
        chargeback_id=_TEXT,
        transaction_id=_TEXT,
        customer=_TEXT,
        amount=_MINOR,
        currency=_TEXT,
        reason=_TEXT,
        status=_of("string", "Such as needs_response, under_review, won or lost."),
        created_at=_TIME,
        respond_by=_of("string", "The deadline for evidence, in ISO 8601."),
        evidence=_rows(kind=_TEXT, pointer=_of("string", "A file's id, or where the text is.")),
    ),
    target="chargeback_id",
    customer="optional",
    formats={
        "amount": "money",
        "reason": "words",
        "status": "words",
        "created_at": "time",
        "respond_by": "time",
    },
)

CHECK_REFUND_ELIGIBILITY = Tool(
    name="check_refund_eligibility",
    effect=Effect.READ,
    description=(
        "Say how much of one payment can still be refunded, and what policy would do with such a "
        "refund. It changes nothing and promises nothing. Not for making the refund: use "
        "refund_payment. Not for the payment's details: use lookup_transaction. "
        f"{_IN_MINOR_UNITS}"
    ),
    arguments=closed(
        {"transaction_id": TRANSACTION_ID},
        {
            "amount": {**AMOUNT, "description": f"{AMOUNT['description']} By default, all."},
            "reason": REFUND_PAYMENT.arguments["properties"]["reason"],
        },
    ),
    result=_result(
        transaction_id=_TEXT,
        eligible=_of("boolean"),
        refundable=_of("integer", "Minor units left after paid and waiting refunds."),
        amount_paid=_MINOR,
        currency=_TEXT,
        disputed=_of("boolean"),
        policy=_of("string", "refused or reviewed."),
        approvals_needed=_of("integer"),
        why=_TEXT,
        warnings=_rows(code=_TEXT, message=_TEXT),
    ),
    target="transaction_id",
    customer="optional",
    formats={"amount": "money", "refundable": "money", "amount_paid": "money", "reason": "words"},
)

GET_MY_ORDERS = Tool(
    name="get_my_orders",
    effect=Effect.READ,
    description=(
        "List the payments of the customer in this conversation, newest first. It cannot list "
        "anyone else's. Not for the details of one payment: use lookup_transaction. "
        f"{_IN_MINOR_UNITS}"
    ),
    arguments=closed({}, _PAGING),
    result=_result(
        items=_rows(
            transaction_id=_TEXT,
            description=_TEXT,
            amount=_MINOR,
            currency=_TEXT,
            status=_TEXT,
            amount_refunded=_MINOR,
            created_at=_TIME,
        ),
        next_cursor=_NEXT_CURSOR,
    ),
    customer="required",
    formats={
        "items.amount": "money",
        "items.amount_refunded": "money",
        "items.status": "words",
        "items.created_at": "time",
    },
)

FIND_DOCUMENTS = Tool(
    name="find_documents",
    effect=Effect.READ,
    description=(
        "Find documents by words in their file name, among the public ones and those of the "
        "customer in this conversation. It returns paths, not contents. Not for sending one: use "
        "send_document."
    ),
    arguments=closed(
        {}, {"query": text("Words that the path must hold. Leave it out for all.", 200), **_PAGING}
    ),
    result=_result(
        count=_of("integer"),
        items=_rows(path=_TEXT, size=_of("integer", "In bytes."), modified_at=_TIME),
        next_cursor=_NEXT_CURSOR,
    ),
    customer="optional",
    formats={"items.modified_at": "time"},
)

READS = (
    LOOKUP_TRANSACTION,
    GET_SETTLEMENT_STATUS,
    SEARCH_LEDGER_ENTRIES,
    SUMMARIZE_CHARGEBACK,
    CHECK_REFUND_ELIGIBILITY,
    GET_MY_ORDERS,
    FIND_DOCUMENTS,
)


def problem_with(tool: Tool, arguments: Mapping[str, Any]) -> str | None:
    """What is wrong with arguments that fit the schema, which is kept flat for MCP clients."""
    if tool.arguments != SEARCH_LEDGER_ENTRIES.arguments:
        return None
    days = [
        date.fromisoformat(arguments[end]) for end in ("from_date", "to_date") if end in arguments
    ]
    if days != sorted(days):
        return "from_date is after to_date: swap them."
    if "transaction_id" in arguments or "payout_id" in arguments:
        return None
    if len(days) < 2:
        return "Narrow the search: give a transaction_id, a payout_id, or from_date and to_date."
    if (span := (days[1] - days[0]).days + 1) > MAX_DAYS_SEARCHED:
        return f"The dates span {span} days: search at most {MAX_DAYS_SEARCHED} at a time."
    return None
