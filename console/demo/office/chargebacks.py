"""Reading, conceding and contesting chargebacks."""

import json

from console.demo.office.ledger import Row
from console.demo.office.request import Refuse, Request


def _unanswered(request: Request) -> Row:
    chargeback = request.find("chargebacks", request.arguments["chargeback_id"])
    if chargeback["status"] != "needs_response":
        raise Refuse("already_answered", f"The chargeback is already {chargeback['status']}.")
    return chargeback


def check(request: Request) -> Row:
    chargeback = _unanswered(request)
    facts = {name: chargeback[name] for name in ("amount", "currency", "reason", "respond_by")}
    facts |= {"transaction_id": chargeback["payment"], "status": chargeback["status"]}
    return {"target": chargeback["id"], "customer": chargeback["customer"], "facts": facts}


def accept(request: Request) -> Row:
    chargeback = _unanswered(request)
    request.ledger.change("chargebacks", chargeback["id"], status="lost")
    return {"status": "succeeded", "reference": chargeback["id"]}


def submit_evidence(request: Request) -> Row:
    chargeback = _unanswered(request)
    evidence = {name: text for name, text in request.arguments.items() if name != "chargeback_id"}
    request.ledger.change(
        "chargebacks", chargeback["id"], status="under_review", evidence=json.dumps(evidence)
    )
    return {"status": "succeeded", "reference": chargeback["id"]}


def summarize(request: Request) -> Row:
    chargeback = request.find("chargebacks", request.arguments["chargeback_id"])
    return {
        **chargeback,
        "chargeback_id": chargeback["id"],
        "transaction_id": chargeback["payment"],
        "evidence": [
            {"kind": kind, "pointer": f"{chargeback['id']}#{kind}"}
            for kind in json.loads(chargeback["evidence"])
        ],
    }
