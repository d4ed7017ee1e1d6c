"""Dotted paths into JSON, such as `body.amount.value`.

A name that exists as written, dots and all, wins over the path that it also spells.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

Step = str | int


def steps_to(value: Any, path: str) -> list[Step] | None:
    """The keys and list positions that lead to a value. None if there is no such value."""
    parts = path.split(".")
    for length in range(len(parts), 0, -1):
        name, rest = ".".join(parts[:length]), ".".join(parts[length:])
        if isinstance(value, dict) and name in value:
            step: Step = name
        elif isinstance(value, list) and name.isdecimal() and int(name) < len(value):
            step = int(name)
        else:
            continue
        further = steps_to(value[step], rest) if length < len(parts) else []
        if further is not None:
            return [step, *further]
    return None


def value_at(value: Any, path: str) -> Any:
    steps = steps_to(value, path)
    return follow(value, steps) if steps else None


def follow(value: Any, steps: Sequence[Step]) -> Any:
    """None if the steps lead nowhere."""
    for step in steps:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, Mapping) else None
    return value


def with_value(value: Any, path: str, new: Any) -> Any:
    """A copy with another value at a path that exists."""
    steps = steps_to(value, path)
    assert steps, f"there is no {path}"
    return replaced(value, steps, new)


def replaced(value: Any, steps: Sequence[Step], new: Any) -> Any:
    if not steps:
        return new
    copy = value.copy()
    copy[steps[0]] = replaced(value[steps[0]], steps[1:], new)
    return copy


def overlap(one: str, other: str) -> bool:
    """Whether they are the same path or one leads through the other, whatever the positions."""
    names = ([name for name in path.split(".") if not name.isdecimal()] for path in (one, other))
    return all(a == b for a, b in zip(*names, strict=False))


def below(paths: Collection[str], name: str) -> set[str]:
    """The paths that go through `name`, from there on."""
    return {path.removeprefix(f"{name}.") for path in paths if path.startswith(f"{name}.")}


def split(value: Any, paths: Collection[str]) -> tuple[Any, Any]:
    """What is not at these paths, and what is. A path through a list means each of its items."""
    if isinstance(value, list) and paths:
        pairs = [split(item, paths) for item in value]
        found = [taken for _, taken in pairs]
        return [rest for rest, _ in pairs], found if any(found) else {}
    if not isinstance(value, dict) or not paths:
        return value, {}
    rest, taken = {}, {}
    for name, item in value.items():
        if name in paths:
            taken[name] = item
        else:
            rest[name], inner = split(item, below(paths, name))
            taken |= {name: inner} if inner else {}
    return rest, taken


def masked(rest: Any, taken: Any, mask: str) -> Any:
    """Like `joined`, with `mask` in place of each value that was taken."""
    if not taken:
        return rest
    if isinstance(rest, list):
        return [masked(*pair, mask) for pair in zip(rest, taken, strict=True)]
    return rest | {
        k: masked(rest[k], item, mask) if k in rest else mask for k, item in taken.items()
    }


def joined(rest: Any, taken: Any) -> Any:
    """Undoes `split`."""
    if not taken:
        return rest
    if isinstance(rest, list):
        return [joined(*pair) for pair in zip(rest, taken, strict=True)]
    return rest | {k: joined(rest[k], item) if k in rest else item for k, item in taken.items()}
