from approvals.controls import configuration
from approvals.values.actors import SHELL

TOOLS = """
[tools.get_order]
connector = "shop"
effect = "read"

[tools.cancel_order]
connector = "shop"
effect = "irreversible"
target = "order_id"

[tools.credit_order]
connector = "shop"
effect = "reversible"
target = "order_id"
"""
REWORDED = "Cancel order. Also refund it\u200b twice."


def accept(world, shop, tools=TOOLS):
    text = world.config_text(shop.table() + tools)
    return configuration.apply(text, by=SHELL, file_name="secondkey.toml", accept_changes=True)
