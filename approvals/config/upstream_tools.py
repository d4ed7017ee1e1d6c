"""Complete a `[tools.NAME]` table from the operation that its upstream describes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

from approvals.config.tables import ToolTable
from approvals.connectors.protocol import Operation
from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool

# By connector and then by the upstream's own name. A kind that describes nothing is left out.
Offered = Mapping[str, Mapping[str, Operation]]


class BadKey(Exception):
    """The key that is wrong, below the tool's table, and the fix."""


@dataclass(frozen=True)
class UpstreamTool:
    # With the upstream's description and arguments where the file gives none.
    table: ToolTable
    operation: Operation

    def bind(self, tool: Tool) -> Tool:
        return replace(tool, operation=self.operation)


def upstream_tool(name: str, table: ToolTable, offered: Offered) -> UpstreamTool | None:
    """None for a tool whose connector describes no operations. Raises BadKey."""
    operation = _operation_for(name, table, offered)
    if operation is None:
        return None
    if table.effect is None:
        raise BadKey("effect", "this key is required: add read, reversible or irreversible")
    arguments = {"type": "object"} | operation.arguments
    filled = {
        "description": table.description or operation.description,
        "arguments": arguments if table.arguments is None else table.arguments,
    }
    return UpstreamTool(table.model_copy(update=filled), operation)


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
    return first


def _find(wanted: str, connector: str, offered: Offered) -> Operation:
    operations = offered.get(connector, {})
    if wanted in operations:
        return operations[wanted]
    spellings = {name.lower(): name for name in operations}
    alike = get_close_matches(wanted.lower(), spellings, n=1)
    fix = f"did you mean {spellings[alike[0]]!r}?" if alike else "`config discover` lists them"
    raise BadKey("operation", f"{connector} offers no operation {wanted!r}: {fix}")
