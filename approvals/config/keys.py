"""Which table of the file a key stands in."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel

from approvals.config.tables import ConfigFile
from approvals.connectors.registry import settings_model


def keys_beside(steps: Sequence[str | int], written: dict[str, Any]) -> list[str]:
    """The keys that the table takes in which the last of these steps stands."""
    tables: list[type[BaseModel]] = [ConfigFile]
    if steps[0] == "connectors" and len(steps) > 2:
        tables = [settings_model(written["connectors"][steps[1]]["kind"].strip().lower())]
        steps = steps[2:]
    is_entry = False
    for step in steps[:-1]:
        if is_entry:
            # The user's own name for it, or its position.
            is_entry = False
        elif fields := [t.model_fields[str(step)] for t in tables if step in t.model_fields]:
            found = [pair for field in fields for pair in _tables_in(field.annotation)]
            tables, is_entry = [table for table, _ in found], any(many for _, many in found)
        else:
            # Pydantic names the member of a union that it tried.
            tables = [table for table in tables if table.__name__ == step] or tables
    keys = (field.alias or key for table in tables for key, field in table.model_fields.items())
    return list(dict.fromkeys(keys))


def _tables_in(kind: Any, many: bool = False) -> Iterator[tuple[type[BaseModel], bool]]:
    """Each with whether there is a list or a map of them."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        yield kind, many
    for part in get_args(kind):
        yield from _tables_in(
            part, many or getattr(kind, "__origin__", None) in (dict, list, tuple)
        )
