"""A backup file: a zip of PostgreSQL's own dump, a manifest, and the data folder's keys."""

import os
import re
import shutil
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal

from django.db import connection
from django.utils.crypto import salted_hmac
from psycopg.conninfo import make_conninfo
from pydantic import AwareDatetime, BaseModel, ValidationError

from console.stack.binaries import program
from console.stack.errors import StackError

DUMP, MANIFEST = "database.dump", "manifest.json"


class Manifest(BaseModel):
    format: Literal[1] = 1
    taken_at: AwareDatetime
    migrations: list[tuple[str, str]]
    secret_key_fingerprint: str
    # By environment variable. Only keys that lay in the data folder are here.
    keys: dict[Literal["SECONDKEY_SECRET_KEY", "SECONDKEY_SIGNING_KEY"], str]


def fingerprint(secret_key: str) -> str:
    return salted_hmac("secondkey.backup", "", secret=secret_key, algorithm="sha256").hexdigest()


def write(path: Path, manifest: Manifest) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
            dump, draft = Path(scratch, DUMP), Path(scratch, "draft")
            _run("pg_dump", "--format=custom", f"--file={dump}")
            with draft.open("wb") as file:
                draft.chmod(0o600)
                with zipfile.ZipFile(file, "w") as archive:
                    archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
                    archive.write(dump, DUMP)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise StackError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def opened(path: Path) -> Iterator[tuple[Manifest, IO[bytes]]]:
    """The manifest and the dump, once their checksums are found right."""
    with tempfile.TemporaryFile() as dump:
        try:
            with zipfile.ZipFile(path) as archive, archive.open(DUMP) as stored:
                manifest = Manifest.model_validate_json(archive.read(MANIFEST))
                shutil.copyfileobj(stored, dump)
        except OSError as error:
            raise StackError(f"Cannot read {path}: {error.strerror}.") from error
        except (zipfile.BadZipFile, zlib.error, KeyError, ValidationError) as error:
            raise StackError(f"{path} is damaged, or is not from `secondkey backup`.") from error
        dump.seek(0)
        yield manifest, dump


def load(dump: IO[bytes]) -> None:
    options = ["--single-transaction", "--clean", "--if-exists", "--no-owner", "--no-privileges"]
    _run("pg_restore", *options, stdin=dump)


def _run(name: str, *options: str, stdin: IO[bytes] | None = None) -> None:
    parameters = connection.get_connection_params()
    password = parameters.pop("password", None)  # other users can read a command line
    address = make_conninfo("", **{k: v for k, v in parameters.items() if isinstance(v, str | int)})
    result = subprocess.run(
        [_client(name), f"--dbname={address}", "--no-password", *options],
        env={**os.environ, **({"PGPASSWORD": password} if password else {})},
        stdin=stdin or subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise StackError(f"{name} failed:\n{result.stderr.strip()}")


def _client(name: str) -> str:
    """One of the server's own major version: an older one refuses, a newer writes newer SQL."""
    major = connection.get_database_version()[0]
    with suppress(FileNotFoundError):
        version = subprocess.run([name, "--version"], capture_output=True, text=True).stdout
        if re.search(rf"\(PostgreSQL\) {major}\b", version):
            return name
    return str(program(name, major))
