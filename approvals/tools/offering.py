"""A tool's arguments as a menu shows them."""

from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool
from approvals.tools.json_schema.structure import COMBINATORS
from approvals.tools.schemas import AMOUNT, Schema


def offered_arguments(tool: Tool) -> Schema:
    # Many clients drop a tool with a combinator at its top. It is enforced all the same.
    schema = {key: held for key, held in tool.arguments.items() if key not in COMBINATORS}
    fields = dict(schema["properties"])
    if tool.name in BUILT_IN and "source" in fields:
        del fields["source"]
        if len(names := sorted(set(tool.routes.values()))) > 1:
            description = "Which system to ask, where no transaction_id says so."
            fields["source"] = {"type": "string", "enum": names, "description": description}
    if tool.money and tool.amount_is_argument:
        fields[tool.money.amount] = _in_minor_units(fields[tool.money.amount])
    return schema | {"properties": fields}


def _in_minor_units(amount: Schema) -> Schema:
    said = amount.get("description", "")
    if "minor unit" in said.lower():
        return amount
    return amount | {"description": f"{said} {AMOUNT['description']}".lstrip()}
