"""The files in an evidence bundle, and how to read them. Needs no Django."""

from collections.abc import Iterator
from hashlib import file_digest, sha256
from typing import Literal, cast
from zipfile import ZipExtFile, ZipFile

from pydantic import BaseModel, ValidationError

from approvals.audit.findings import Broken, Place

MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig"
CHECKPOINT = "checkpoint"
EVENTS = "events.jsonl"
PROOFS = "proofs.jsonl"
LISTED = (CHECKPOINT, EVENTS, PROOFS)

# Far above any event, and low enough that a crafted zip cannot fill the auditor's memory.
MAX_LINE_BYTES = 32 * 2**20


class Proof(BaseModel, strict=True):
    log: int
    index: int
    leaf: str
    # None if the database had lost a node that it needs.
    path: list[str] | None

    @property
    def place(self) -> Place:
        return Place(self.log, self.index)


class Entry(BaseModel, strict=True):
    # None for an event that was in the database without ever being sealed.
    log: int | None
    index: int | None
    event: str
    salt: str | None
    personal: str | None


class Manifest(BaseModel, strict=True):
    format: Literal["secondkey-bundle"]
    version: Literal[1]
    created_at: str
    filters: dict[str, str]
    events: int
    earlier_checkpoints: list[str]
    handovers: list[str]
    # The last event under an auditor's earlier checkpoint, which a filter may leave out.
    anchor: Proof | None
    files: dict[str, str]


def signed_lines(manifest: bytes) -> list[str]:
    return ["secondkey bundle manifest", sha256(manifest).hexdigest()]


def check_names(archive: ZipFile) -> None:
    names = archive.namelist()
    for name in (MANIFEST, SIGNATURE, *LISTED):
        if name not in names:
            raise Broken(f"The bundle has no {name}. Verify the zip exactly as it was exported.")
        names.remove(name)
    if names:
        raise Broken(f"A file was added to the bundle: {names[0][:100]!a}.")


def read_small(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as file:
        return file.read(MAX_LINE_BYTES)


def read_manifest(archive: ZipFile) -> Manifest:
    try:
        return Manifest.model_validate_json(read_small(archive, MANIFEST))
    except ValidationError:
        raise Broken(f"{MANIFEST} was changed, or needs a later version of Secondkey.") from None


def read_entries(archive: ZipFile) -> Iterator[Entry]:
    """A line that cannot be read comes as an empty event, which matches no proof."""
    for line in _lines(archive, EVENTS):
        try:
            yield Entry.model_validate_json(line)
        except ValidationError:
            yield Entry(log=None, index=None, event="", salt=None, personal=None)


def read_proofs(archive: ZipFile) -> Iterator[Proof]:
    for number, line in enumerate(_lines(archive, PROOFS), start=1):
        try:
            yield Proof.model_validate_json(line)
        except ValidationError:
            raise Broken(f"Line {number} of {PROOFS} was changed: it is not a proof.") from None


def digest_of(archive: ZipFile, name: str) -> str:
    with archive.open(name) as file:
        return file_digest(cast(ZipExtFile, file), "sha256").hexdigest()


def _lines(archive: ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as file:
        while line := file.readline(MAX_LINE_BYTES):
            yield line
