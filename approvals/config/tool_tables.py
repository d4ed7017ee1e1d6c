"""From a `[tools.NAME]` table to a tool."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from approvals.config.money_table import path_problems
from approvals.config.review_tables import review_problems
from approvals.config.tables import ToolTable
from approvals.connectors.settings import ConnectorSettings
from approvals.tools.catalogue import BUILT_IN, RESERVED_ARGUMENTS, RESERVED_TOOLS
from approvals.tools.definition import Tool
from approvals.tools.json_schema.finishing import Finished, as_arguments, finished
from approvals.tools.json_schema.references import Unusable

# The key that is wrong, below the tool's table, and the fix.
Problem = tuple[str, str]

_FOR_BUILT_INS = {
    *("connector", "guidance", "editable", "facts"),
    *("max_result_bytes", "calls_per_minute"),
}


def build_tool(name: str, table: ToolTable) -> Tool:
    if name in BUILT_IN:
        return replace(
            BUILT_IN[name],
            routes=table.connector,
            guidance=table.guidance,
            editable=table.editable,
            calls_per_minute=table.calls_per_minute,
            **table.fact_fields(),
        )
    assert table.effect is not None
    # A tool that says whose its records are can keep a token to its own.
    is_scoped = table.owner and "customer" not in table.model_fields_set
    return Tool(
        name=name,
        effect=table.effect,
        description=table.description,
        arguments=_arguments(table),
        result=None if table.result is None else finished(table.result),
        target=table.target,
        money=table.money.fields if table.money else None,
        sensitive=frozenset(table.sensitive),
        customer="optional" if is_scoped else table.customer,
        title=table.title,
        formats=table.formats,
        labels=table.labels,
        replaces=table.replaces,
        editable=table.editable,
        guidance=table.guidance,
        instructions=table.instructions,
        calls_per_minute=table.calls_per_minute,
        routes=table.connector,
        **table.fact_fields(),
    )


def tool_problems(
    name: str, table: ToolTable, connectors: Mapping[str, ConnectorSettings]
) -> Iterator[Problem]:
    for connector in table.connector.values():
        if connector not in connectors:
            yield "connector", f"there is no [connectors.{connector}]: add it or mend the name"
        elif (serves := connectors[connector].serves) is not None and name not in serves:
            kind = connectors[connector].kind
            yield "connector", f"a {kind} connector cannot serve {name}: use one of kind http"
    if name in BUILT_IN:
        for key in sorted(table.model_fields_set - _FOR_BUILT_INS):
            yield key, f"{name} is built in, so its {key} is fixed: remove it or rename the tool"
        if table.editable and not BUILT_IN[name].is_write:
            yield "editable", "nobody reviews a read: remove it"
    elif name in RESERVED_TOOLS:
        yield "", "this name is reserved: choose another"
    elif table.effect is None or table.arguments is None:
        yield (
            "",
            (
                f"{name} is not built in, so it needs effect and arguments. "
                f"The built-in tools are {', '.join(BUILT_IN)}"
            ),
        )
    else:
        malformed = [
            (key, problem)
            for key, schema in (("arguments", table.arguments), ("result", table.result))
            if schema is not None and (problem := _schema_problem(schema))
        ]
        yield from malformed or _field_problems(
            build_tool(name, table), table.operation is not None
        )


def _arguments(table: ToolTable) -> dict[str, Any]:
    assert table.arguments is not None
    if isinstance(table.arguments, Finished):
        return dict(table.arguments)
    written = dict(table.arguments)
    money = table.money.fields.paths if table.money else ()
    # These are never null. The first release ignored `nullable`, and so let them carry it.
    for name in (table.target, *money):
        if isinstance(field := written.get("properties", {}).get(name), dict):
            written["properties"] = written["properties"] | {name: field | {"nullable": False}}
    return as_arguments(finished(written))


def _schema_problem(schema: dict[str, Any]) -> str | None:
    try:
        finished(schema)
    except Unusable as error:
        return str(error)
    return None


def _field_problems(tool: Tool, is_upstreams: bool) -> Iterator[Problem]:
    schema = tool.arguments
    fields = schema.get("properties", {})
    for name in sorted(set(schema.get("required", [])) - set(fields)):
        yield "arguments", f"{name} is required but not among the properties: add it"
    # An upstream's names are not the user's to choose, so the MCP menu gives these another.
    for name in () if is_upstreams else sorted(RESERVED_ARGUMENTS & set(fields)):
        yield "arguments", f"{name} is a reserved name: rename the argument"
    if tool.customer != "none" and not tool.owner and {"customer", "customer_id"} & set(fields):
        yield "arguments", "the customer comes from the token: remove the customer argument"
    yield from path_problems(tool)
    yield from review_problems(tool)
