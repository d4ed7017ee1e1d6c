"""A tool's arguments as a menu shows them."""

from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool
from approvals.tools.fixed import without_fixed
from approvals.tools.json_schema.flattening import without_references
from approvals.tools.json_schema.structure import COMBINATORS
from approvals.tools.money_fields import MoneyFields
from approvals.tools.schemas import AMOUNT, Schema


def offered_arguments(tool: Tool) -> Schema:
    # Many clients drop a tool with a combinator at its top. It is enforced all the same.
    schema = {key: held for key, held in tool.arguments.items() if key not in COMBINATORS}
    if "$defs" in schema:
        schema = without_references(schema)
    fields = dict(schema["properties"])
    if tool.name in BUILT_IN and "source" in fields:
        del fields["source"]
        if len(names := sorted(set(tool.routes.values()))) > 1:
            description = "Which system to ask, where no transaction_id says so."
            fields["source"] = {"type": "string", "enum": names, "description": description}
    if tool.money and tool.amount_is_argument:
        name = str(tool.steps_to(tool.money.amount)[0])
        fields[name] = _with_unit(fields[name], name, tool.money)
    return without_fixed(schema | {"properties": fields}, tool.fixed)


def _with_unit(field: Schema, name: str, money: MoneyFields) -> Schema:
    """Said on the outermost argument, which every client shows."""
    said = field.get("description", "")
    if f"{money.unit} unit" in said.lower():
        return field
    unit = AMOUNT["description"] if money.unit == "minor" else "In major units, such as 25.50."
    if money.fixed_currency:
        unit += f" The currency is {money.fixed_currency}."
    where = "" if name == money.amount else f"{money.amount}: "
    return field | {"description": f"{said} {where}{unit}".lstrip()}
