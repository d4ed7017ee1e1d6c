"""How two values differ. Nothing here knows of HTML or of a tool."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

# Of lines or words, between a common start and end. Aligning costs the product of the two counts.
MAX_ALIGNED_ITEMS = 10_000

# Stands for a field that a record does not have, which is not the same as null.
ABSENT: Any = object()


class Mark(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    UNCHANGED = "unchanged"


class Pair(NamedTuple):
    before: Any
    after: Any


class Run(NamedTuple):
    """Items that both sides have, or items of one side and those that take their place."""

    before: Sequence[str]
    after: Sequence[str]
    is_same: bool = False


def identity(value: Any) -> Hashable:
    """Equal where JSON values are: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((name, identity(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    return isinstance(value, bool), value


def same(one: Any, other: Any) -> bool:
    return identity(one) == identity(other)


def paired(
    before: Sequence[Any], after: Sequence[Any], key: Callable[[Any], Hashable]
) -> tuple[list[Pair], bool]:
    """Rows in their new order, with removed ones where they stood, and whether any has moved."""
    places: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for place, row in enumerate(before):
        places[key(row)].append(place)
    sources = [found.popleft() if (found := places[key(row)]) else None for row in after]
    kept = [place for place in sources if place is not None]
    removed = deque(sorted(set(range(len(before))) - set(kept)))
    upcoming = deque([*kept, len(before)])
    pairs = []
    for row, source in zip(after, sources, strict=True):
        while removed and removed[0] < upcoming[0]:
            pairs.append(Pair(before[removed.popleft()], ABSENT))
        pairs.append(Pair(ABSENT if source is None else before[upcoming.popleft()], row))
    return [*pairs, *(Pair(before[place], ABSENT) for place in removed)], kept != sorted(kept)


def aligned(before: Sequence[str], after: Sequence[str]) -> tuple[list[Run], bool]:
    """The runs, and whether they are the fewest. Past the limit, the middle is replaced whole."""
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    is_exact = max(len(old), len(new)) <= MAX_ALIGNED_ITEMS
    head, tail = before[:start], before[len(before) - end :]
    middle = _runs(old, new) if is_exact else [Run(old, new)]
    runs = [Run(head, head, True), *middle, Run(tail, tail, True)]
    return [run for run in runs if run.before or run.after], is_exact


def words_of(line: str) -> list[str]:
    return re.findall(r"\w+|\s+|.", line)


def changed_fields(
    before: Any, after: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Pair]]:
    """The innermost fields that differ. A list counts as one value."""
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from changed_fields(
                before.get(name, ABSENT), after.get(name, ABSENT), (*path, name)
            )
    elif not same(before, after):
        yield path, Pair(before, after)


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    unlike = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))


def _runs(old: Sequence[str], new: Sequence[str]) -> Iterator[Run]:
    # Numbered, since the library would take two lines with one hash for the same line.
    numbers = {item: number for number, item in enumerate({*old, *new})}
    steps = Indel.opcodes([numbers[item] for item in old], [numbers[item] for item in new])
    i = j = 0
    for block in steps.as_matching_blocks():
        yield Run(old[i : block.a], new[j : block.b])
        i, j = block.a + block.size, block.b + block.size
        yield Run(old[block.a : i], new[block.b : j], True)
