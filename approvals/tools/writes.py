"""The built-in writes."""

from approvals.tools.definition import Tool
from approvals.tools.formats import Format
from approvals.tools.hooks import Hook
from approvals.tools.money_fields import MoneyFields
from approvals.tools.refunds import RefundHook
from approvals.tools.schemas import AMOUNT, CHARGEBACK_ID, CURRENCY, TRANSACTION_ID, closed, text
from approvals.values.states import Effect

REFUND_PAYMENT = Tool(
    name="refund_payment",
    effect=Effect.IRREVERSIBLE,
    description=(
        "Ask for a refund of all or part of one payment, to its original payment method. "
        "A person must approve it, so do not tell the customer it is paid until the action has "
        "succeeded. Not for finding out what can be refunded: use check_refund_eligibility. "
        "Not for a disputed payment: use summarize_chargeback."
    ),
    arguments=closed(
        {
            "transaction_id": TRANSACTION_ID,
            "amount": AMOUNT,
            "currency": CURRENCY,
            "reason": {
                "type": "string",
                "enum": ["duplicate", "fraudulent", "requested_by_customer"],
                "description": "At Stripe, fraudulent also block-lists the card and the email.",
            },
        }
    ),
    target="transaction_id",
    money=MoneyFields(),
    customer="optional",
    title="Refund {money} of payment {transaction_id}",
    consequence="Refund {money} to {destination}",
    formats={
        "reason": "words",
        "amount_paid": "money",
        "amount_refunded": "money",
        "refundable": "money",
        "paid_at": "time",
        "refunds.amount": "money",
        "refunds.status": "words",
        "refunds.created_at": "time",
    },
    example={
        "transaction_id": "PAYMENT_ID",
        "amount": 100,
        "currency": "USD",
        "reason": "requested_by_customer",
    },
    hook=RefundHook(),
)

TAG_TRANSACTION = Tool(
    name="tag_transaction",
    effect=Effect.REVERSIBLE,
    description=(
        "Set the tag of one payment, replacing the tag it had. It moves no money and people can "
        "undo it. Not for reading the tag: use lookup_transaction. Not for giving money back: "
        "use refund_payment."
    ),
    arguments=closed(
        {
            "transaction_id": TRANSACTION_ID,
            "tag": text("A short label, such as needs_receipt. Empty removes the tag.", 100, 0),
        }
    ),
    target="transaction_id",
    customer="optional",
    erasable=frozenset({"tag"}),
    title="Tag payment {transaction_id} as “{tag}”",
)

_CHARGEBACK_FORMATS: dict[str, Format] = {
    "amount": "money",
    "reason": "words",
    "status": "words",
    "respond_by": "time",
}


class _ConcessionHook(Hook):
    # The bank took the money when the chargeback was opened, so no provider lists a payment.
    is_listed = False


ACCEPT_CHARGEBACK = Tool(
    name="accept_chargeback",
    effect=Effect.IRREVERSIBLE,
    description=(
        "Ask to concede one chargeback: the money stays with the cardholder, for good. A person "
        "must approve it. Not for contesting it: use submit_chargeback_evidence. Not for reading "
        "it: use summarize_chargeback."
    ),
    arguments=closed({"chargeback_id": CHARGEBACK_ID}),
    target="chargeback_id",
    money=MoneyFields(),
    title="Accept chargeback {chargeback_id} and give up {money}",
    consequence="Accept the chargeback and give up {money}",
    hook=_ConcessionHook(),
    formats=_CHARGEBACK_FORMATS,
)

_EVIDENCE = {
    "product_description": text("What was sold.", 5000),
    "customer_name": text("The customer's name.", 200),
    "customer_email_address": text("The customer's email address.", 254),
    "shipping_carrier": text("Who delivered it.", 200),
    "shipping_tracking_number": text("The carrier's tracking number.", 200),
    "shipping_date": text("The day it was shipped, as YYYY-MM-DD.", 40),
}

SUBMIT_CHARGEBACK_EVIDENCE = Tool(
    name="submit_chargeback_evidence",
    effect=Effect.IRREVERSIBLE,
    description=(
        "Ask to contest one chargeback by sending evidence to the bank. It can be sent only once, "
        "and a person must approve it. Not for conceding: use accept_chargeback. Not for finding "
        "the deadline or what is on file: use summarize_chargeback."
    ),
    arguments=closed(
        {
            "chargeback_id": CHARGEBACK_ID,
            "explanation": text("Why the payment should stand, written for the bank.", 20000),
        },
        _EVIDENCE,
    ),
    target="chargeback_id",
    sensitive=frozenset(
        {"explanation", "customer_name", "customer_email_address", "shipping_tracking_number"}
    ),
    erasable=frozenset({"product_description", "shipping_carrier", "shipping_date"}),
    title="Submit evidence against chargeback {chargeback_id}",
    consequence="Send this evidence to the bank",
    formats=_CHARGEBACK_FORMATS,
)

SEND_DOCUMENT = Tool(
    name="send_document",
    effect=Effect.IRREVERSIBLE,
    description=(
        "Ask to email one document to the customer in this conversation, at their address on "
        "record. A person must approve it. Not for finding or listing documents: use "
        "find_documents."
    ),
    arguments=closed({"path": text("The document's path, as find_documents gives it.", 255)}),
    target="path",
    customer="required",
    erasable=frozenset({"path"}),
    title="Email {path} to the customer",
)

WRITES = (
    REFUND_PAYMENT,
    TAG_TRANSACTION,
    ACCEPT_CHARGEBACK,
    SUBMIT_CHARGEBACK_EVIDENCE,
    SEND_DOCUMENT,
)
