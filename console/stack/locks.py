"""File locks. The kernel frees them when their holders die, so none is ever stale."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

_held: list[tuple[Path, int]] = []


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[IO[str]]:
    with path.open("a+") as file:
        fcntl.flock(file, mode)
        _held.append(entry := (path, file.fileno()))
        try:
            yield file
        finally:
            _held.remove(entry)


def held_descriptors() -> dict[Path, int]:
    return dict(_held)


def is_held(path: Path) -> bool:
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
