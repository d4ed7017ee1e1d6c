"""Which function serves each step of each tool, and how a write happens only once."""

import json
from collections.abc import Callable

from console.demo.office import chargebacks, payments, sales
from console.demo.office.ledger import Ledger, Row
from console.demo.office.request import Refuse, Request

Handler = Callable[[Request], Row]

TOOLS: dict[str, dict[str, Handler]] = {
    "lookup_transaction": {"read": payments.lookup_transaction},
    "get_settlement_status": {"read": payments.settlement_status},
    "search_ledger_entries": {"read": payments.search_entries},
    "get_my_orders": {"read": payments.my_orders},
    "summarize_chargeback": {"read": chargebacks.summarize},
    "get_opportunity": {"read": sales.get_opportunity},
    "refund_payment": {
        "check": payments.check_refund,
        "execute": payments.refund,
        "list": payments.list_refunds,
    },
    "tag_transaction": {"check": payments.check_tag, "execute": payments.tag},
    "accept_chargeback": {"check": chargebacks.check, "execute": chargebacks.accept},
    "submit_chargeback_evidence": {
        "check": chargebacks.check,
        "execute": chargebacks.submit_evidence,
    },
    "add_opportunity_note": {"check": sales.check_opportunity, "execute": sales.add_note},
    "update_opportunity_stage": {"check": sales.check_opportunity, "execute": sales.update_stage},
    "post_sales_message": {"check": sales.check_channel, "execute": sales.post_message},
}


class Office:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    def answer(self, tool: str, step: str, body: Row) -> tuple[int, Row]:
        handler = TOOLS.get(tool, {}).get("execute" if step == "lookup" else step)
        if not handler:
            return 404, {"message": f"This office has no {tool}/{step}."}
        request = Request(self.ledger, body["arguments"], body["action_id"], body["customer"])
        if step not in ("execute", "lookup"):
            try:
                return 200, handler(request)
            except Refuse as refusal:
                return 422, {"code": refusal.code, "message": str(refusal)}
        if step == "execute":
            outcome = self.execute(handler, request)
        else:
            outcome = self.outcome_of(body["action_id"]) or {"status": "absent"}
        # When you do not know, answer an error. Never guess "failed" or "absent".
        return 504 if outcome["status"] == "unknown" else 200, outcome

    def execute(self, handler: Handler, request: Request) -> Row:
        """The effect and the record of its action commit together, or neither does."""
        with self.ledger.transaction():
            return self.outcome_of(str(request.action_id)) or self.perform(handler, request)

    def perform(self, handler: Handler, request: Request) -> Row:
        try:
            outcome = handler(request)
        except Refuse as refusal:
            outcome = {"status": "failed", "message": str(refusal)}
        self.ledger.add("outcomes", str(request.action_id), reply=json.dumps(outcome))
        return outcome

    def outcome_of(self, action_id: str) -> Row | None:
        if not (recorded := self.ledger.get("outcomes", action_id)):
            return None
        outcome: Row = json.loads(recorded["reply"])
        # A bank can finish or return a refund days later.
        if refund := self.ledger.get("refunds", outcome.get("reference", "")):
            outcome["status"] = refund["status"]
            if refund["status"] == "failed":
                outcome["message"] = "The bank returned the refund."
        return outcome
