"""Store what this version writes, for later versions to open: python -m tests.upgrades.store NAME

Its people, payments and keys are all samples.
"""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import django

from console.stack.servers import Postgres, Redis
from tests.factories import World
from tests.fakes.office import OfficeFake
from tests.fakes.stripe import StripeFake
from tests.harness import isolation

POLICY = """
[tools.freeze_card]
connector = "office"
effect = "reversible"
description = "Freeze one card."
target = "card_id"
arguments = { type = "object", required = ["card_id"], properties.card_id.type = "string" }

[[rules]]
name = "Still open when a later version reads it"
expires_after = "3650d"

[[rules]]
name = "Large refunds"
over = { USD = "50.00", JPY = "75000" }
approvals = 2
queue = "Large"

[[budgets]]
name = "Daily refunds"
per = "agent"
window = "24h"
max = { USD = "10000.00", JPY = "1000000" }

[approver_limits.analyst]
per_action = { USD = "500.00", JPY = "75000" }
"""


def fill(world):
    """Leave actions in every lasting state, and the log with an erasure and a second key."""
    from approvals.compliance.erasure import request_erasure
    from approvals.controls import pauses
    from approvals.lifecycle.asking import requests
    from approvals.lifecycle.deciding import amending, decisions, teamwork, undoing
    from approvals.values.actors import SHELL
    from console.management.audit_keys import rotate

    world.configure(POLICY)
    by = {"by": world.senior}
    world.paid_refund(world.payment(at=world.stripe), summary="Zoë's parcel arrived broken.")
    world.paid_refund(amount=500, currency="JPY")
    world.paid_refund(world.payment(customer="cus_erased"))
    request_erasure("cus_erased", by=SHELL, reference="Ticket 1")
    world.reject(world.refund())
    requests.cancel(world.caller, world.refund().id)
    asked, lowered = world.refund(), world.refund()
    decisions.ask(asked.id, **by, digest=asked.digest, question="Was it returned?")
    teamwork.add_note(asked.id, **by, text="Waiting for the warehouse.")
    amending.amend(lowered.id, **by, digest=lowered.digest, amount=1000)
    rotate()
    tagged = world.run(world.stage("tag_transaction", transaction_id=world.payment(), tag="seen"))
    world.run(undoing.undo(tagged.id, **by))
    for fault in ("decline", "pending", "500"):
        world.office.fault("execute", fault)
        world.paid_refund()
    half_approved = world.refund(world.payment(customer="cus_open"), 7500, key="open")
    world.approve(half_approved)
    pauses.pause("tool", "tag_transaction", by=SHELL, reason="A sample pause.")
    world.stage("tag_transaction", transaction_id=world.payment(), tag="held")
    return {"agent_key": world.key, "half_approved": half_approved.id}


def store(into, world):
    from django.core.management import call_command

    from approvals.audit.keys import own_key

    into.mkdir()
    (into / "first-key.pub").write_text(f"{own_key().public}\n")
    (into / "notes.json").write_text(json.dumps(fill(world), indent=2) + "\n")
    call_command("audit", "export", "--register", "--output", str(into / "register.jsonl"))
    call_command("audit", "export", "--output", str(into / "bundle.zip"))
    call_command("backup", str(into / "backup.zip"))


def main(name):
    with (
        isolation.own_data_folder() as folder,
        Postgres(folder).in_use(),
        Redis(folder).in_use(),
        OfficeFake() as office,
        StripeFake() as stripe,
        patch("socket.gethostname", lambda: "sample-host"),
    ):
        isolation.point_at(folder)
        django.setup()
        from console.stack import schema

        schema.prepare(upgrade=True)
        store(Path(__file__).parent / name, World(office, stripe))
        schema.disconnect()


if __name__ == "__main__":
    main(*sys.argv[1:])
