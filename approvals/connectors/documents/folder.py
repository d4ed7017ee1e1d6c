"""The files that one customer may get: those under `public/` and `customers/<id>/`."""

import hashlib
import mimetypes
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from unicodedata import category

from approvals.connectors.protocol import Refused, Unavailable, not_found

# In base64 this stays under the 25 MB that common mail servers take.
MAX_DOCUMENT_BYTES = 15_000_000


@dataclass(frozen=True)
class Document:
    # Inside the folder, with symlinks resolved.
    path: str
    content: bytes

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def media_type(self) -> str:
        guessed, compressed = mimetypes.guess_type(self.name)
        # Mail may not carry message/* or multipart/* as base64.
        if not guessed or compressed or guessed.startswith(("message/", "multipart/")):
            return "application/octet-stream"
        return guessed

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


class Folder:
    def __init__(self, root: str, customer: str | None) -> None:
        self._root = Path(os.path.realpath(root))
        if not os.path.isdir(self._root):
            raise Unavailable("The documents folder is not on this machine.")
        # These are not resolved: a customer's folder that links to another's gives nothing.
        self._allowed = [self._root / "public"]
        if customer and "/" not in customer and _is_plain(customer):
            self._allowed.append(self._root / "customers" / customer)

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        for top in self._allowed:
            for parent, _, names in os.walk(top):
                for name in names:
                    path = str(Path(parent, name).relative_to(self._root))
                    try:
                        about = self._resolve(path).stat()
                    except (Refused, OSError):
                        continue
                    if stat.S_ISREG(about.st_mode):
                        yield path, about

    def open(self, path: str) -> Document:
        inside = self._resolve(path).relative_to(self._root)
        try:
            content = self._read(inside)
        except PermissionError:
            raise Unavailable("Secondkey's user may not read that document.") from None
        except OSError:
            raise not_found(path) from None
        if len(content) > MAX_DOCUMENT_BYTES:
            raise Refused("too_large", f"The file is over {MAX_DOCUMENT_BYTES // 10**6} MB.")
        return Document(str(inside), content)

    def _resolve(self, path: str) -> Path:
        if not _is_plain(path) or not self._is_allowed(self._root / path):
            raise not_found(path)
        real = Path(os.path.realpath(self._root / path))
        if not self._is_allowed(real) or not _is_plain(str(real.relative_to(self._root))):
            raise not_found(path)
        return real

    def _is_allowed(self, path: Path) -> bool:
        return any(top in path.parents for top in self._allowed)

    def _read(self, inside: Path) -> bytes:
        """Follows no link, so one that appears after the path was resolved leads nowhere."""
        with ExitStack() as opened:
            handle = None
            for part in (str(self._root), *inside.parts):
                handle = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=handle)
                opened.callback(os.close, handle)
            if handle is None or not stat.S_ISREG(os.fstat(handle).st_mode):
                raise FileNotFoundError(inside)
            with open(handle, "rb", closefd=False) as file:
                return file.read(MAX_DOCUMENT_BYTES + 1)


def _is_plain(path: str) -> bool:
    """Relative, with no way up, no hidden file and nothing that a reviewer cannot see."""
    visible = all(each.isprintable() or category(each) == "Zs" for each in path)
    return visible and all(part and not part.startswith(".") for part in path.split("/"))
