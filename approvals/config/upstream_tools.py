"""Complete a `[tools.NAME]` table from its upstream's operation, its `fixed` and its `require`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from approvals.config.narrowing import narrowed
from approvals.config.tables import ToolTable
from approvals.connectors.protocol import Operation
from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool
from approvals.tools.fixed import Fixed
from approvals.tools.json_schema.finishing import Finished, as_arguments, finished
from approvals.tools.json_schema.flattening import flattened
from approvals.tools.json_schema.references import Unusable
from approvals.values.errors import BadKey

MAX_DESCRIPTION_CHARACTERS = 4000

# By connector and then by the upstream's own name. A kind that describes nothing is left out.
Offered = Mapping[str, Mapping[str, Operation]]


@dataclass(frozen=True)
class Completion:
    table: ToolTable
    operation: Operation | None
    fixed: tuple[Fixed, ...]
    has_upstream_schema: bool

    def bind(self, tool: Tool) -> Tool:
        return replace(
            tool,
            operation=self.operation,
            fixed=self.fixed,
            has_upstream_schema=self.has_upstream_schema,
        )


def completion(name: str, table: ToolTable, offered: Offered) -> Completion | None:
    """None if there is nothing to add. Raises BadKey."""
    operation = _operation_for(name, table, offered)
    if operation is None and (table.arguments is None or not (table.fixed or table.require)):
        return None
    if table.effect is None:
        raise BadKey("effect", "this key is required: add read, reversible or irreversible")
    arguments, fixed = narrowed(_arguments(table, operation), table.fixed, table.require)
    filled: dict[str, Any] = {"arguments": Finished(arguments)}
    if operation:
        description = table.description or description_of(operation)
        filled |= {"description": description, "operation": operation.name}
    return Completion(table.model_copy(update=filled), operation, fixed, table.arguments is None)


def description_of(operation: Operation) -> str:
    text = operation.description.strip().encode(errors="replace").decode()
    is_long = len(text) > MAX_DESCRIPTION_CHARACTERS
    return f"{text[: MAX_DESCRIPTION_CHARACTERS - 1]}…" if is_long else text


def _arguments(table: ToolTable, operation: Operation | None) -> dict[str, Any]:
    try:
        if table.arguments is not None:
            return as_arguments(finished(table.arguments))
        assert operation is not None
        return flattened(operation.arguments)
    except Unusable as error:
        if table.arguments is not None:
            raise BadKey("arguments", str(error)) from None
        fix = f"the upstream's schema cannot be used ({error}). Declare the arguments here"
        raise BadKey("arguments", fix) from None


def _operation_for(name: str, table: ToolTable, offered: Offered) -> Operation | None:
    connectors = sorted(set(table.connector.values()))
    if not any(connector in offered for connector in connectors):
        if table.operation is not None:
            raise BadKey("operation", f"{connectors[0]} describes no operations: remove it")
        return None
    if name in BUILT_IN:
        raise BadKey("", f'{name} is built in: choose another name, and add operation = "{name}"')
    wanted = table.operation or name
    first, *others = (_find(wanted, connector, offered) for connector in connectors)
    if any(other != first for other in others):
        fix = f"{' and '.join(connectors)} define {wanted} differently: give each its own tool"
        raise BadKey("connector", fix)
    if first.unusable:
        raise BadKey("operation", f"{wanted!r} cannot be called: {first.unusable}")
    return first


def _find(wanted: str, connector: str, offered: Offered) -> Operation:
    operations = offered.get(connector, {})
    if wanted in operations:
        return operations[wanted]
    spellings = {name.lower(): name for name in operations}
    alike = get_close_matches(wanted.lower(), spellings, n=1)
    fix = "remove the tool if it is gone; `config discover` lists what there is"
    if alike:
        fix = f"did you mean {spellings[alike[0]]!r}? Otherwise {fix}"
    raise BadKey("operation", f"{connector} offers no operation {wanted!r}: {fix}")
