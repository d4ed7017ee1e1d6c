"""File locks. The kernel frees them when their holders die, so none is ever stale."""

import fcntl
from pathlib import Path
from typing import IO

_files: dict[int, IO[str]] = {}  # by descriptor, so a closed file soon gives up its place


def locked(path: Path, mode: int = fcntl.LOCK_EX) -> IO[str]:
    """The file, locked until it is closed. Use it in `with`.

    A signal's exception can cut short a context manager written in Python, but not a file's own.
    The lock would stay held while the process cleans up, and it would wait for itself.
    """
    file = path.open("a+")
    try:
        fcntl.flock(file, mode)
        _files[file.fileno()] = file
    except BaseException:
        file.close()
        raise
    return file


def held_descriptors() -> dict[Path, int]:
    return {Path(file.name): descriptor for descriptor, file in _files.items() if not file.closed}


def is_held(path: Path) -> bool:
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
