"""Paths in `editable`, `replaces`, `labels` and `formats` that lead nowhere.

A connector's own facts and an undeclared result may hold any name, so there only a near miss of a
declared name is pointed out.
"""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from approvals.config.resolved import Config
from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool
from approvals.tools.formats import ANY_NAME
from approvals.tools.json_schema.structure import parts, types_of

# How alike two names must be for one to be taken for a slip of the other.
_NEAR = 0.8


class Miss(NamedTuple):
    # The path with the nearest declared name in place of the first unknown one, if any is near.
    meant: str
    is_certain: bool

    @property
    def fix(self) -> str:
        return f"Did you mean {self.meant}?" if self.meant else "Mend the path."


def path_doubts(config: Config) -> Iterator[str]:
    for name, tool in config.tools.items():
        for words in _editable(tool):
            yield f"tools.{name}.editable: {words}"
        for key, words, miss in _misses(tool, config):
            if miss.is_certain or miss.meant:
                yield f"tools.{name}.{key}: {words}"


def _editable(tool: Tool) -> Iterator[str]:
    for path in tool.editable:
        if ANY_NAME in path.split("."):
            yield f"{path} has a *. Name each argument, or the object that holds them."
        elif miss := _miss([tool.arguments], path.split(".")):
            yield f"there is no argument {path}. {miss.fix}"
        elif any(f"{path}.".startswith(f"{one.path}.") for one in tool.fixed):
            yield f"{path} is fixed, so nobody can change it. Remove it from one of the two."


def _misses(tool: Tool, config: Config) -> Iterator[tuple[str, str, Miss]]:
    """Each with its key and its words."""
    if tool.name in BUILT_IN:
        return
    facts = _facts_schema(tool, config)
    for key, paths in (("labels", tool.labels), ("formats", tool.formats)):
        for path in paths:
            if miss := _miss([tool.arguments, facts, _result_schema(tool)], path.split(".")):
                what = "argument, fact or result field" if tool.is_write else "argument or field"
                yield f"{key}.{path}", f"no such {what} is declared. {miss.fix}", miss
    for path, replaced in tool.replaces.items():
        spellings = [_miss([facts], one.split(".")) for one in (replaced.fact, replaced.path)]
        if all(spellings) and (miss := spellings[-1]):
            yield f"replaces.{path}", f"no fact {replaced.path} is declared. {miss.fix}", miss
        for field in replaced.key:
            if miss := _miss(tool.schemas_at(path), [field]):
                yield f"replaces.{path}.key", f"its rows have no field {field}. {miss.fix}", miss


def _facts_schema(tool: Tool, config: Config) -> dict[str, Any]:
    """A fact is the read's whole reply, which may hold more than its `result` shows to agents."""
    reads = {name: config.tools.get(fact.read) for name, fact in tool.facts.items()}
    fields = {name: _opened(_result_schema(read)) if read else True for name, read in reads.items()}
    # Other kinds of connector give facts of their own, whose names show only when they are read.
    gives_none = tool.operation or set(tool.routes.values()) <= config.by_hand.keys()
    return {"properties": fields, "additionalProperties": tool.is_write and not gives_none}


def _result_schema(tool: Tool) -> Any:
    if tool.result is not None and not tool.is_write:
        return {"additionalProperties": False} | tool.result
    return tool.result or (tool.operation and tool.operation.result) or True


def _opened(schema: Any) -> Any:
    return schema | {"additionalProperties": True} if isinstance(schema, dict) else schema


def _miss(schemas: Sequence[Any], names: list[str], above: tuple[str, ...] = ()) -> Miss | None:
    """None if one of the schemas declares the path. A list stands for its items."""
    if not names or names[0] == ANY_NAME:
        return None
    forms = [form for schema in schemas for form in _forms(schema)]
    if names[0].isdecimal() and any("array" in types_of(schema) for schema in schemas):
        return _miss(schemas, names[1:], (*above, names[0]))
    fields: dict[str, list[Any]] = {}
    for form in forms:
        for name, field in form.get("properties", {}).items():
            fields.setdefault(name, []).append(field)
    for length in range(len(names), 0, -1):
        if (name := ".".join(names[:length])) in fields:
            return _miss(fields[name], names[length:], (*above, name))
    near = get_close_matches(names[0], fields, n=1, cutoff=_NEAR)
    meant = ".".join([*above, *near, *names[1:]]) if near else ""
    return Miss(meant, is_certain=not any(map(_takes_any_name, schemas)))


def _forms(schema: Any) -> Iterator[dict[str, Any]]:
    for part in parts(schema):
        yield part
        for item in (part.get("items"), *part.get("prefixItems", ())):
            yield from _forms(item)


def _takes_any_name(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return bool(schema)
    if schema.get("additionalProperties") is False and not schema.get("patternProperties"):
        return False
    if branches := [*schema.get("anyOf", ()), *schema.get("oneOf", ())]:
        return any(map(_takes_any_name, branches))
    types = types_of(schema)
    return "object" in types or ("array" in types and _takes_any_name(schema.get("items", True)))
