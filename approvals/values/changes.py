"""Where two JSON values differ."""

from collections.abc import Iterator
from typing import Any

from approvals.values.paths import Step

Steps = tuple[Step, ...]

# Stands for a field that an object does not have, which is not the same as null.
_ABSENT: Any = object()


def changed_places(before: Any, after: Any, at: Steps = ()) -> Iterator[Steps]:
    """As deep as they can be told. A list whose length changes has changed as a whole."""
    if isinstance(after, dict) and after and (before is None or before is _ABSENT):
        before = {}
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            sides = before.get(name, _ABSENT), after.get(name, _ABSENT)
            yield from changed_places(*sides, (*at, name))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for position, sides in enumerate(zip(before, after, strict=True)):
            yield from changed_places(*sides, (*at, position))
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield at


def dotted(steps: Steps) -> str:
    return ".".join(map(str, steps))
