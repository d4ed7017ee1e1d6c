"""Tools that Secondkey knows only from its configuration file."""

from console.demo.office.ledger import Row, new_id
from console.demo.office.request import Refuse, Request

CHANNELS = ("sales", "sales-leads")


def _opportunity(request: Request) -> Row:
    return request.find("opportunities", request.arguments["opportunity_id"])


def get_opportunity(request: Request) -> Row:
    opportunity = _opportunity(request)
    notes = request.ledger.rows(
        "SELECT text FROM notes WHERE opportunity = ? ORDER BY rowid DESC LIMIT 5",
        opportunity["id"],
    )
    return {
        **opportunity,
        "opportunity_id": opportunity["id"],
        "notes": [note["text"] for note in notes],
    }


def check_opportunity(request: Request) -> Row:
    opportunity = _opportunity(request)
    facts = {name: opportunity[name] for name in ("name", "stage", "amount", "currency")}
    return {"target": opportunity["id"], "customer": None, "facts": facts}


def add_note(request: Request) -> Row:
    note = request.ledger.add(
        "notes",
        new_id("note"),
        opportunity=_opportunity(request)["id"],
        text=request.arguments["note"],
    )
    return {"status": "succeeded", "reference": note}


def update_stage(request: Request) -> Row:
    opportunity, new = _opportunity(request), request.arguments["stage"]
    request.ledger.change("opportunities", opportunity["id"], stage=new)
    undo = {
        "tool": "update_opportunity_stage",
        "arguments": {"opportunity_id": opportunity["id"], "stage": opportunity["stage"]},
        "expect": {"stage": new},
    }
    return {"status": "succeeded", "result": {"stage": new}, "undo": undo}


def check_channel(request: Request) -> Row:
    if (channel := request.arguments["channel"]) not in CHANNELS:
        raise Refuse("not_found", f"There is no channel {channel}.")
    return {"target": channel, "customer": None, "facts": {"audience": "The whole sales team"}}


def post_message(request: Request) -> Row:
    channel, text = check_channel(request)["target"], request.arguments["text"]
    message = request.ledger.add("messages", new_id("msg"), channel=channel, text=text)
    return {"status": "succeeded", "reference": message}
