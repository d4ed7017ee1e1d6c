"""Bank transfers, which a person carries out by hand."""

from approvals.lifecycle.sending import handwork
from approvals.models import Action
from console.demo.desk import Desk, person


def transfer_made(desk: Desk) -> None:
    action = _approved(desk, _transfer(desk, 2906, "dining chairs", "260.00"))
    desk.pause(10, 30)
    handwork.take(action.id, by=person("senior"))
    desk.pause(3, 6)
    handwork.record_done(action.id, by=person("senior"), reference="SAMPLE-TRANSFER-1")


def transfer_to_make(desk: Desk) -> None:
    _approved(desk, _transfer(desk, 1040, "coffee grinder", "145.00"))


def transfer_to_approve(desk: Desk) -> None:
    _transfer(desk, 1041, "wall mirror", "98.50")


def _transfer(desk: Desk, order: int, goods: str, amount: str) -> Action:
    arguments = {
        "transaction_id": desk.payment(order, goods, f"EUR {amount}", customer=order),
        "account": f"Sample Bank, account {order}",
        "amount": amount,
    }
    summary = "The goods are back, and the card that paid for them has been closed."
    return desk.stage("billing-bot", "send_bank_transfer", arguments, summary, ticket=order + 7000)


def _approved(desk: Desk, action: Action) -> Action:
    return desk.approve(action, "analyst2")
