"""The demo's people and agents."""

from typing import NamedTuple


class Person(NamedTuple):
    role: str = ""
    teams: tuple[str, ...] = ()
    # The writes that they may ask for in the console.
    may_ask: tuple[str, ...] = ()


PEOPLE = {
    "analyst": Person("analyst", ("support",)),
    "analyst2": Person("analyst", ("finance",)),
    "analyst3": Person("analyst", ("warehouse",)),
    "senior": Person("senior", ("finance", "support")),
    "compliance": Person("compliance"),
    "admin": Person("admin"),
    "admin2": Person("admin"),
    "requester": Person(may_ask=("refund_payment", "redirect_shipment", "cancel_shipment")),
}
_PAYMENTS = ["lookup_transaction", "check_refund_eligibility", "refund_payment"]
_LEDGER = ["get_settlement_status", "search_ledger_entries", "summarize_chargeback"]
_CHARGEBACKS = ["accept_chargeback", "submit_chargeback_evidence"]
_WAREHOUSE = ["*_shipment*", "*_leaflet", "get_stock", "get_last_scan", "book_collection"]
GRANTS = {
    "support-bot": [*_PAYMENTS, *_LEDGER, "tag_transaction", "find_documents"],
    "billing-bot": [*_PAYMENTS, *_LEDGER, *_CHARGEBACKS, "tag_transaction", "send_bank_transfer"],
    "sales-bot": [
        "get_opportunity",
        "add_opportunity_note",
        "update_opportunity_stage",
        "post_sales_message",
    ],
    "shop-assistant": [*_PAYMENTS, "get_my_orders", "find_documents", "send_document"],
    "warehouse-bot": [*_PAYMENTS, *_WAREHOUSE],
}
PER_CUSTOMER = "shop-assistant"
OWNERS = {"sales-bot": "senior"}
# Who can try connecting their own MCP client.
PERMITS = {"support-bot": "analyst2"}
