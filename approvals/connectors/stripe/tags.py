"""A payment's tag, which Stripe keeps in the charge's metadata."""

from collections.abc import Callable

from approvals.connectors.protocol import Call, Checked, Outcome, Undo
from approvals.connectors.stripe.api import ACTION_KEY, Api, Object, metadata

PREVIOUS_TAG_KEY = "secondkey_previous_tag"


def check(api: Api, call: Call) -> Checked:
    charge = api.payment_of(call)
    facts = {"tag": metadata(charge, "tag")}
    return Checked(
        charge["id"], charge["customer"], facts, url=api.dashboard_url("payments", charge)
    )


def prepare(api: Api, call: Call) -> Callable[[], Outcome]:
    charge = api.payment_of(call)
    if metadata(charge, ACTION_KEY) == call.key:
        return lambda: _tagged(charge, call)
    # The old tag travels with the new one, so that the undo survives a lost reply.
    marks = {
        "tag": call.arguments["tag"],
        PREVIOUS_TAG_KEY: metadata(charge, "tag"),
        ACTION_KEY: call.key,
    }

    def send() -> Outcome:
        new = api.v1.charges.update(
            charge["id"], {"metadata": marks}, {"idempotency_key": call.key}
        )
        return _tagged(new.to_dict(), call)

    return send


def find(api: Api, call: Call) -> Outcome | None:
    charge = api.charge(call.arguments["transaction_id"])
    return _tagged(charge, call) if metadata(charge, ACTION_KEY) == call.key else None


def _tagged(charge: Object, call: Call) -> Outcome:
    new = {"tag": call.arguments["tag"]}
    back = {"transaction_id": charge["id"], "tag": metadata(charge, PREVIOUS_TAG_KEY)}
    return Outcome("succeeded", result=new, undo=Undo("tag_transaction", back, new))
