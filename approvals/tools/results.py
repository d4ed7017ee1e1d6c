"""What of a connector's reply an agent gets: the declared fields, within the tool's size."""

import json
from typing import Any

from approvals.tools.catalogue import BUILT_IN
from approvals.tools.definition import Tool
from approvals.tools.json_schema.outlining import outline
from approvals.tools.json_schema.trimming import trimmed
from approvals.tools.json_schema.validation import TooCostly, Validator, time_limit
from approvals.tools.schemas import Schema

# Built-in and http tools are written with a model's context in mind. An upstream's are not.
DEFAULT_RESULT_BYTES = 4000
DEFAULT_UPSTREAM_RESULT_BYTES = 32_000
# Longer than for arguments: a reply may hold far more values, and no agent chooses them.
MAX_REPLY_CHECK_SECONDS = 15
CURSOR = "next_cursor"
TRUNCATED = "truncated"

_ALL = 10**9
_FEWEST_FIELDS = 25
# Characters in a text and rows in a list, from the mildest cut on. 300 leaves every id whole.
_CUTS = [
    *((characters, _ALL) for characters in (3000, 1000, 300)),
    *((300, rows) for rows in (300, 100, 50, 30, 20, 15, *range(10, 0, -1))),
    (60, 1),
    (20, 0),
]


class Misfit(Exception):
    """A reply that breaks its tool's `result`. Its text quotes no value."""


def declared(reply: dict[str, Any], tool: Tool) -> dict[str, Any]:
    """The fields of a reply that the tool declares. Raises Misfit."""
    if tool.result is None:
        return reply
    # A time with no zone is still worth reading, so a result is not held to its formats.
    validator = Validator(tool.result, formats=False)
    try:
        with time_limit(MAX_REPLY_CHECK_SECONDS):
            fields: dict[str, Any] = trimmed(validator, reply, [tool.result])
            error = next(validator.errors(fields, tool.result), None)
            # A rule may turn on a field that is not declared, and so has been dropped.
            if error and validator.fits(reply, tool.result):
                return fields
    except TooCostly as costly:
        raise Misfit(f"its result {costly}") from None
    if error:
        # The library's message would quote the value, which may be a sensitive one.
        raise Misfit(f"its result breaks the rule `{error.validator}` at {error.json_path}")
    return fields


def bounded(result: dict[str, Any], tool: Tool) -> dict[str, Any]:
    """Redact first: a cut could leave most of a card number, which no pattern would then find."""
    if _fits(result, tool):
        return result
    # A larger allowance is first spent on long texts, such as a file's.
    long_texts = [
        n for n in (_most(tool) * 9 // 10, _most(tool) // 2, _most(tool) // 5) if n > 4000
    ]
    for characters, rows in [*((n, _ALL) for n in long_texts), *_CUTS]:
        shorter: dict[str, Any] = _cut(result, characters, rows)
        lost = {
            name: len(value)
            for name, value in result.items()
            if isinstance(value, list) and len(value) > rows
        }
        # After lost rows, the cursor would skip them.
        shorter.pop(CURSOR, None)
        if CURSOR in result and not lost:
            shorter[CURSOR] = result[CURSOR]
        shorter[TRUNCATED] = _explanation(tool, characters, rows, lost)
        if _fits(shorter, tool):
            return shorter
    return {TRUNCATED: f"None of the result fits in {_size(tool)}. {_advice(tool, 0)}"}


def published(tool: Tool) -> Schema:
    """The schema of a read's result once it is redacted and cut."""
    # A user's system may give an id as a number too long for JSON, which then arrives as text.
    shape = outline([tool.result or {}], tool.sensitive, numbers_as_text=tool.name not in BUILT_IN)
    note = {"type": "string", "description": "Only if it was cut: how to get the rest."}
    return shape | {"type": "object", "properties": shape.get("properties", {}) | {TRUNCATED: note}}


def encoded(result: dict[str, Any]) -> str:
    return json.dumps(result, ensure_ascii=False, separators=(",", ":"))


def _most(tool: Tool) -> int:
    default = DEFAULT_UPSTREAM_RESULT_BYTES if tool.operation else DEFAULT_RESULT_BYTES
    return tool.max_result_bytes or default


def _size(tool: Tool) -> str:
    return f"{_most(tool) / 1000:g} KB"


def _fits(result: dict[str, Any], tool: Tool) -> bool:
    return len(encoded(result).encode()) <= _most(tool)


def _cut(value: Any, characters: int, rows: int) -> Any:
    if isinstance(value, dict):
        fields = list(value.items())[: max(rows, _FEWEST_FIELDS)]
        return {name: _cut(item, characters, rows) for name, item in fields}
    if isinstance(value, list):
        return [_cut(item, characters, rows) for item in value[:rows]]
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}…"
    return value


def _explanation(tool: Tool, characters: int, rows: int, lost: dict[str, int]) -> str:
    limits = f"texts end at {characters} characters"
    if rows < _ALL:
        limits += f", lists at {rows} rows, objects at {max(rows, _FEWEST_FIELDS)} fields"
    counts = "".join(f" {name} had {count} rows." for name, count in list(lost.items())[:3])
    return f"Cut to fit {_size(tool)}: {limits}.{counts} {_advice(tool, rows if lost else 1)}"


def _advice(tool: Tool, rows: int) -> str:
    arguments = tool.arguments.get("properties", {})
    if "limit" in arguments:
        then = ", then go on with next_cursor" if "cursor" in arguments else ""
        return f"Ask again with limit={max(rows, 1)}{then}."
    if "fields" in arguments:
        return "Ask again for fewer fields."
    if filters := [name for name in arguments if name != tool.target]:
        return f"Narrow it with {', '.join(filters[:8])}."
    return "This tool cannot be narrowed: a person can see the rest in its own system."
