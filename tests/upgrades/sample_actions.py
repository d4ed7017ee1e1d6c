"""What agents ask for and reviewers decide. Each function gives its part of notes.json."""

from approvals.access import tokens
from approvals.batches import deciding
from approvals.batches.receiving import Item
from approvals.compliance.erasure import request_erasure
from approvals.controls import pauses
from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding import amending, decisions, teamwork, undoing
from approvals.lifecycle.sending import handwork
from approvals.values.actors import SHELL
from console.management.audit_keys import rotate
from tests.approvals.batches import sending as batches
from tests.approvals.lifecycle.editing import credit, edited
from tests.console.review import threads


def in_every_state(world):
    """Leaves the log with an erasure and a second key, too."""
    by = {"by": world.senior}
    world.paid_refund(world.payment(at=world.stripe), summary="Zoë's parcel arrived broken.")
    world.paid_refund(amount=500, currency="JPY")
    world.paid_refund(world.payment(customer="cus_erased"))
    request_erasure("cus_erased", by=SHELL, reference="Ticket 1")
    world.reject(world.refund())
    requests.cancel(world.caller, world.refund().id)
    asked, lowered = world.refund(), world.refund()
    decisions.ask(asked.id, **by, digest=asked.digest, question="Was it returned?")
    requests.answer(world.caller, asked.id, "Yes, on Monday.")
    decisions.ask(asked.id, **by, digest=asked.digest, question="In its box?")
    teamwork.add_note(asked.id, **by, text="Waiting for the warehouse.")
    teamwork.mark_present(asked, world.senior)
    lower = amending.amend(lowered.id, **by, digest=lowered.digest, amount=1000)
    teamwork.assign(lower.id, to="analyst2", **by)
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
    return {"agent_key": world.key, "half_approved": half_approved.id, "asked": asked.id}


def at_every_kind(world, providers):
    """One write that was carried out, and one that waits."""
    _, _, host = world.add_agent("chat-bot", ["send_document"], per_customer=True)
    token, _ = tokens.mint(
        host, customer="cus_chat", email="zoe@example.com", thread="chat-1", metadata={"tab": "2"}
    )

    def document(path):
        return world.stage("send_document", caller=tokens.authenticate(token), path=path)

    def sale(id):
        money = {"amount": 2550, "currency": "USD"}
        return world.stage("refund_sale", body={"payment_id": id, "amount_money": money})

    def transfer(payment):
        terms = {"amount": 2550, "iban": "DE89370400440532013000"}
        return world.stage("send_transfer", transaction_id=payment, **terms)

    providers.till.add_payment("sale_paid", 10000)
    order = providers.shop.add_order("ord_paid", status="cancelled")
    lowered = edited(credit(world, 3000, order), world.senior, amount=2000)
    for action in (document("public/warranty.txt"), sale("sale_paid"), lowered):
        assert world.run(world.approve(action, reason="Checked.")).state == "succeeded"
    by_hand = world.approve(transfer(world.payment()))
    handwork.take(by_hand.id, by=world.analyst2)
    handwork.record_done(by_hand.id, by=world.analyst2, reference="BANK-1")
    waiting = {
        "stripe": world.refund("ch_waiting"),
        "mcp": credit(world, 2550, "ord_waiting"),
        "openapi": sale("sale_waiting"),
        "documents": document("public/terms.txt"),
        "manual": transfer("txn_by_hand"),
    }
    return {"customer_token": token, "waiting": {kind: it.id for kind, it in waiting.items()}}


def in_a_thread(world, after):
    arguments = {"order_id": "ord_follower", "amount": 500}
    ties = {"metadata": {"channel": "mail"}, "after": after}
    case = {"summary": "For the trouble."}
    follower = threads.write(world, "credit_order", arguments, case=case, **ties)
    threads.say(world, "user: Where is my parcel?")
    threads.say(world, "user: Where is my parcel?", "assistant: It was lost at the depot.")
    assert world.approve(follower).waits_for_id == after
    return {"follower": follower.id}


def in_batches(world):
    finished = batches.paid_out(batches.approved(batches.mixed(world), world.senior))
    stopped = batches.checked(world, [batches.refund_item(world)])
    deciding.stop(stopped.id, by=world.senior)
    batches.tended(stopped)
    rows = [Item(f"credit-{n}", {"order_id": f"ord_row_{n}", "amount": 100}) for n in (1, 2)]
    waiting = batches.checked(world, rows, tool="credit_order")
    return {"batches": {"finished": finished.id, "stopped": stopped.id, "waiting": waiting.id}}
