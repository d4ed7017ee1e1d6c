"""The keys of a tool's table that say how people read it, and what they may edit."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, PlainValidator, StringConstraints

from approvals.tools.definition import Tool
from approvals.tools.formats import Format, FormatName, MoneyFormat, Replaced
from approvals.tools.json_schema.places import place_of

MAX_GUIDANCE_LENGTH = 4000


def _by_dotted_path(mark: str | None = None) -> Callable[[Any], Any]:
    """TOML nests a dotted key unless it is quoted. A table that has the key `mark` is a value."""

    def entries(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for name, value in table.items():
            if isinstance(value, dict) and mark not in value:
                yield from entries(value, f"{prefix}{name.strip()}.")
            else:
                yield prefix + name.strip(), value

    return lambda table: dict(entries(table, "")) if isinstance(table, dict) else table


def _format(written: Any) -> Any:
    if isinstance(written, dict) and written.keys() != {"format"}:
        return MoneyFormat.model_validate(written)
    name = str(written["format"] if isinstance(written, dict) else written).strip().lower()
    if name not in get_args(FormatName):
        raise ValueError(
            f"must be one of {', '.join(get_args(FormatName))}, "
            'or a table like { format = "money", unit = "major" }'
        )
    return name


def _replaced(written: Any) -> Any:
    return {"fact": written} if isinstance(written, str) else written


Guidance = Annotated[str, StringConstraints(max_length=MAX_GUIDANCE_LENGTH)]
Editable = tuple[Annotated[str, StringConstraints(min_length=1, max_length=200)], ...]
Formats = Annotated[
    dict[str, Annotated[Format, PlainValidator(_format)]],
    BeforeValidator(_by_dotted_path("format")),
]
Labels = Annotated[
    dict[str, Annotated[str, StringConstraints(min_length=1, max_length=100)]],
    BeforeValidator(_by_dotted_path()),
]
Replaces = Annotated[
    dict[str, Annotated[Replaced, BeforeValidator(_replaced)]],
    BeforeValidator(_by_dotted_path("fact")),
]


def review_problems(tool: Tool) -> Iterator[tuple[str, str]]:
    if not tool.is_write:
        for key in ("guidance", "replaces", "editable"):
            if getattr(tool, key):
                yield key, "nobody reviews a read: remove it"
    for path in tool.replaces:
        steps, schemas = place_of(tool.arguments, path)
        if any(isinstance(step, int) for step in steps):
            yield f"replaces.{path}", "name the whole list, not one of its items"
        elif not schemas:
            fix = 'write ARGUMENT = "FACT", or ARGUMENT = { fact = "FACT", key = ["FIELD"] }'
            yield f"replaces.{path}", f"there is no such argument: {fix}"
