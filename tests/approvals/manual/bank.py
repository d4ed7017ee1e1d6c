"""A bank portal with no API. Its transfers are checked against payments at the office."""

TRANSFER = """
[connectors.bank]
kind = "manual"

[tools.send_transfer]
connector = "bank"
effect = "irreversible"
description = "Pay a customer back by bank transfer."
instructions = "Sign in to the bank, choose Payments, then Single transfer."
target = "transaction_id"
money = { available = "facts.payment.amount" }
owner = "facts.payment.customer"
sensitive = ["payee"]
labels = { "payee.iban" = "IBAN" }

[tools.send_transfer.arguments]
type = "object"
required = ["transaction_id", "amount", "currency", "payee"]
properties.transaction_id = { type = "string" }
properties.amount = { type = "integer" }
properties.currency = { type = "string" }
properties.payee = { type = "object", properties = { name.type = "string", iban.type = "string" } }

[tools.send_transfer.facts]
payment = { read = "lookup_transaction", with = { transaction_id = "arguments.transaction_id" } }
"""
SEPARATE_TAKER = """
[[rules]]
name = "Two people for a transfer"
tools = ["send_transfer"]
separate_taker = true
"""
PAYEE = {"name": "Sample Payee", "iban": "DE89370400440532013000"}


class Bank:
    def __init__(self, world):
        self.world = world
        self.configure()
        world.grant("send_transfer")

    def configure(self, extra=""):
        self.world.configure(TRANSFER + extra)

    def transfer(self, payment=None, amount=2550):
        return self.world.stage(
            "send_transfer",
            transaction_id=payment or self.world.payment(),
            amount=amount,
            currency="USD",
            payee=PAYEE,
        )

    def approved(self, *arguments):
        return self.world.approve(self.transfer(*arguments), reason="Checked.")

    def correct(self, payment, amount):
        self.world.office.ledger.rows(
            "UPDATE payments SET amount = ? WHERE id = ?", amount, payment
        )
