"""A configuration's text, cut at its table headers, each table with the comment above it.

tomlkit alone gives that comment to the table before, and moves every `[[rules]]` next to the
first. Handing it one block at a time leaves the rest of the file as it is, to the byte.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

_HEADER = re.compile(r"\s*\[.+\]\s*(#.*)?\s*")
_REMARK = re.compile(r"""\s*(#(?!.*('''|\"\"\")).*)?\s*""")


@dataclass(frozen=True)
class Block:
    # The keys in its header. The keys above the first header have none.
    path: tuple[str, ...]
    # Whether it is one `[[entry]]` of a list.
    is_entry: bool
    comment: str
    body: str
    # The empty lines and loose comments below it.
    tail: str

    @property
    def text(self) -> str:
        return self.comment + self.body + self.tail

    @property
    def values(self) -> dict[str, Any]:
        return tomllib.loads(self.body)


class BothChanged(Exception):
    """Two texts changed the same table in different ways. It holds the table's name."""


def split(text: str) -> list[Block]:
    """`text` is valid TOML with plain line ends."""
    blocks: list[Block] = []
    comment = ""
    chunks = list(_chunks(text if text.endswith("\n") else f"{text}\n"))
    for number, lines in enumerate(chunks):
        end = len(lines)
        while end and _REMARK.fullmatch(lines[end - 1]):
            end -= 1
        loose = len(lines)
        while number < len(chunks) - 1 and loose > end and lines[loose - 1].strip():
            loose -= 1
        path, is_entry = _header(lines[0]) if number else ((), False)
        block = Block(path, is_entry, comment, "".join(lines[:end]), "".join(lines[end:loose]))
        comment = "".join(lines[loose:])
        if blocks and (last := blocks[-1]).is_entry and path[:-1] == last.path:
            # Such as `[rules.over]`, which means nothing apart from its rule.
            body = last.body + last.tail + block.comment + block.body
            blocks[-1] = replace(last, body=body, tail=block.tail)
        else:
            blocks.append(block)
    return blocks


def joined(blocks: Iterable[Block]) -> str:
    return "".join(block.text for block in blocks)


def insert(blocks: list[Block], position: int, new: Block) -> None:
    """Comments that stood loose above the next table stay there."""
    before = blocks[position - 1]
    tail = before.tail or ("\n" if position < len(blocks) else "")
    blocks[position - 1 : position] = [replace(before, tail="\n"), replace(new, tail=tail)]


def merged(base: str, mine: str, theirs: str) -> str:
    """`theirs`, with what `mine` changed in `base`. Raises BothChanged rather than choose."""
    old, own, result = (_by_name(split(text)) for text in (base, mine, theirs))
    for key in old | own:
        was, wanted, now = (_said(found.get(key)) for found in (old, own, result))
        if wanted in (was, now):
            continue
        if now != was:
            raise BothChanged(_title((own | old)[key]))
        if key not in own:
            del result[key]
        elif key in result:
            result[key] = own[key]
    blocks, keys, position = list(result.values()), list(result), 1
    for key, block in own.items():
        if key not in result and key not in old:
            insert(blocks, position, block)
            keys.insert(position, key)
        if key in keys:
            position = keys.index(key) + 1
    return joined(blocks)


def with_sections_of(text: str, source: str, sections: Collection[str]) -> str:
    """`text`, with these top-level tables as `source` has them."""
    root, *others = split(text)
    taken = [block for block in split(source)[1:] if block.path[0] in sections]
    spaced = [replace(block, tail="\n") for block in taken]
    return joined([root, *spaced, *(block for block in others if block.path[0] not in sections)])


def _chunks(text: str) -> Iterator[list[str]]:
    lines: list[str] = []
    for line in re.findall(r"[^\n]*\n", text):
        # Inside a string or a list of several lines, what came before is not whole yet.
        if _HEADER.fullmatch(line) and _is_whole(line) and _is_whole("".join(lines)):
            yield lines
            lines = []
        lines.append(line)
    yield lines


def _is_whole(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _header(line: str) -> tuple[tuple[str, ...], bool]:
    path: list[str] = []
    inner: Any = tomllib.loads(line)
    while inner and isinstance(inner, dict):
        ((key, inner),) = inner.items()
        path.append(key)
    return tuple(path), isinstance(inner, list)


def _by_name(blocks: list[Block]) -> dict[Hashable, Block]:
    seen: Counter[str] = Counter()
    named: dict[Hashable, Block] = {}
    for block in blocks:
        title = _title(block)
        seen[title] += 1
        named[title, seen[title]] = block
    return named


def _title(block: Block) -> str:
    if block.is_entry and len(block.path) == 1:
        return f"{block.path[0]} “{block.values[block.path[0]][0].get('name', '')}”"
    return ".".join(block.path) or "the top of the file"


def _said(block: Block | None) -> str | None:
    return None if block is None else block.text.strip()
