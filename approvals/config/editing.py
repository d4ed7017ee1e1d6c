"""Change one table in a configuration's text, and leave its comments, order and the rest alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tomlkit
from tomlkit.items import Table

from approvals.config.blocks import Block, insert, joined, split

# The keys that lead to a table: ("limits",), ("tools", "refund_payment") or ("rules", 2).
Place = tuple[str] | tuple[str, str | int]


def written_at(values: Mapping[str, Any], place: Place) -> dict[str, Any] | None:
    found: Any = values
    for step in place:
        try:
            found = found[step]
        except (KeyError, IndexError):
            return None
    return dict(found)


def put(text: str, place: Place, values: Mapping[str, Any]) -> str:
    """Set these keys, and remove those that are None. A table that is not there is added."""
    blocks = split(text)
    if not (holding := _holding(blocks, place)):
        return _added(blocks, place, {k: v for k, v in values.items() if v is not None})
    document = tomlkit.parse(_as_one(blocks, holding))
    table: Any = document[place[0]]
    if len(place) > 1:
        table = table[0 if blocks[holding[0]].is_entry else place[1]]
    _update(table, values)
    return _with_body(blocks, holding, document.as_string())


def remove(text: str, place: tuple[str, str | int]) -> str:
    """The comment directly above a table goes with it."""
    blocks = split(text)
    for number in reversed(_holding(blocks, place)):
        block = blocks[number]
        if block.is_entry or block.path[:2] == place:
            loose = block.tail.lstrip("\n")
            blocks[number] = replace(block, comment="", body="", tail=loose)
        else:
            document: Any = tomlkit.parse(block.body)
            del document[place[0]][place[1]]
            blocks[number] = replace(block, body=document.as_string())
    return joined(blocks).rstrip("\n") + "\n"


def add_tables(text: str, section: str, tables: str) -> str:
    """Put `tables`, which is text, after the last table of that section."""
    blocks = split(text)
    position = _end_of(blocks, section)
    for offset, block in enumerate(split(tables)[1:]):
        insert(blocks, position + offset, block)
    return joined(blocks)


def _holding(blocks: list[Block], place: Place) -> list[int]:
    entries = [n for n, block in enumerate(blocks) if block.is_entry and block.path == place[:1]]
    if entries and isinstance(position := place[-1], int):
        return entries[position : position + 1]
    return [
        number
        for number, block in enumerate(blocks)
        if block.path[:1] in ((), place[:1]) and written_at(block.values, place) is not None
    ]


def _as_one(blocks: list[Block], numbers: list[int]) -> str:
    whole = joined(blocks[number] for number in numbers)
    return whole.removeprefix(blocks[numbers[0]].comment).removesuffix(blocks[numbers[-1]].tail)


def _with_body(blocks: list[Block], numbers: list[int], body: str) -> str:
    first, tail = blocks[numbers[0]], blocks[numbers[-1]].tail
    blocks[numbers[0]] = replace(first, body=body.rstrip("\n") + "\n", tail=tail)
    return joined(block for number, block in enumerate(blocks) if number not in numbers[1:])


def _added(blocks: list[Block], place: Place, values: Mapping[str, Any]) -> str:
    section, root = place[0], blocks[0]
    is_entry = isinstance(place[-1], int)
    if section in root.values:
        # Written on one line, as `rules = []`, so no header may add to it.
        document: Any = tomlkit.parse(root.body)
        if is_entry:
            document[section].append(_item(values))
        else:
            document[section][place[-1]] = _item(values)
        return _with_body(blocks, [0], document.as_string())
    path = (section,) if is_entry else tuple(map(str, place))
    name = ".".join(tomlkit.key(step).as_string() for step in path)
    body = (f"[[{name}]]\n" if is_entry else f"[{name}]\n") + _pairs(values, "\n") + "\n"
    insert(blocks, _end_of(blocks, section), Block(path, is_entry, "", body, ""))
    return joined(blocks)


def _end_of(blocks: list[Block], section: str) -> int:
    ends = (n + 1 for n, block in enumerate(blocks) if block.path[:1] == (section,))
    return max(ends, default=len(blocks))


def _update(table: Any, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(table.get(key), Table):
            _update(table[key], dict.fromkeys(table[key]) | dict(value))
        elif table.get(key) != value:
            table[key] = _item(value)


def _item(value: Any) -> Any:
    if isinstance(value, Mapping):
        return tomlkit.value(f"{{ {_pairs(value, ', ')} }}")
    return tomlkit.item(value)


def _pairs(values: Mapping[str, Any], between: str) -> str:
    return between.join(
        f"{tomlkit.key(key).as_string()} = {_item(value).as_string()}"
        for key, value in values.items()
    )
