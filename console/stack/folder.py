"""The data folder of a one-machine install: where things lie, and its generated secrets."""

import base64
import hashlib
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import platformdirs

from console.stack.errors import StackError
from console.stack.locks import locked

SECRET_FILES = {"SECONDKEY_SECRET_KEY": "secret-key", "SECONDKEY_SIGNING_KEY": "signing-key"}


def is_root() -> bool:
    return os.geteuid() == 0


def folder_named_by(variable: str, default: str) -> Path:
    place = os.environ.get(variable) or default
    try:
        return Path(place).expanduser().resolve()
    except RuntimeError as error:  # no such user's home, or a loop of links
        raise StackError(f"Cannot use {place} as {variable}: {error}") from None


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def from_environment(cls) -> "DataFolder":
        default = "/var/lib/secondkey" if is_root() else platformdirs.user_data_dir("secondkey")
        return cls(folder_named_by("SECONDKEY_DATA_DIR", default))

    @property
    def sockets(self) -> Path:
        # A socket's path holds about 100 bytes, so it cannot lie in the folder itself. TMPDIR is
        # not consulted: every shell must arrive at the same place.
        digest = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        return Path(f"/tmp/secondkey-{os.geteuid()}") / digest

    @property
    def database_url(self) -> str:
        return f"postgresql://secondkey@{quote(str(self.sockets), safe='')}/postgres"

    @property
    def redis_url(self) -> str:
        return f"unix://{self.sockets}/redis.sock"

    @property
    def up_lock(self) -> Path:
        return self.path / "run" / "up.lock"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.path / "run").mkdir(mode=0o700, exist_ok=True)
            (self.path / "run" / "secrets.lock").touch()
        except OSError as error:
            raise StackError(
                f"Cannot use {self.path} as the data folder: {error.strerror}. "
                "Set SECONDKEY_DATA_DIR to a folder you can write to."
            ) from error

    def read(self, name: str) -> str:
        """A stored value, or "" if there is none that this user may read."""
        try:
            return (self.path / name).read_text().strip()
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return ""

    def write(self, name: str, value: str) -> None:
        """Store a value whole or not at all, readable by the owner alone."""
        draft = self.path / f"{name}.new"
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(f"{value}\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / name)

    def secret(self, variable: str) -> str:
        return os.environ.get(variable, "").strip() or self.read(SECRET_FILES[variable])

    def generate_secrets(self) -> None:
        """Create the secrets that neither the environment nor an earlier run supplied."""
        if all(map(self.secret, SECRET_FILES)):
            return
        self.create()
        with locked(self.path / "run" / "secrets.lock"):
            for variable, name in SECRET_FILES.items():
                if not self.secret(variable):
                    self.write(name, new_secret(variable))


def new_secret(variable: str) -> str:
    size = 32 if variable == "SECONDKEY_SIGNING_KEY" else 48  # an Ed25519 seed is 32 bytes
    return base64.b64encode(secrets.token_bytes(size)).decode()
