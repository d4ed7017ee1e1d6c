"""How a tool declares that people should read a value. Nothing is guessed from a name."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

# money: whole minor units of the `currency` beside or above it. time: ISO 8601 with an offset.
# words: a code such as requested_by_customer.
Format = Literal["money", "time", "words"]
# The names that lead to a value. The items of a list have the path of the list.
Path = tuple[str, ...]


def by_path(formats: Mapping[str, Format]) -> dict[Path, Format]:
    return {tuple(dotted.split(".")): format for dotted, format in formats.items()}


def times_in(schema: Any, path: Path = ()) -> Iterator[Path]:
    """Where a JSON Schema says `format = "date-time"`."""
    if isinstance(schema, list):
        for branch in schema:
            yield from times_in(branch, path)
    elif isinstance(schema, dict):
        if schema.get("format") == "date-time":
            yield path
        for keyword in ("items", "prefixItems", "allOf", "anyOf", "oneOf"):
            yield from times_in(schema.get(keyword), path)
        for name, field in schema.get("properties", {}).items():
            yield from times_in(field, (*path, name))
