"""Keys, checkpoints and handovers, as C2SP signed notes. Needs no Django."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

KEY_NAME = "secondkey"
_ED25519 = b"\x01"
_SIGNATURE_LINE = f"\N{EM DASH} {KEY_NAME} "
_HANDOVER = "secondkey key handover"


def encode(data: bytes) -> str:
    return b64encode(data).decode()


def decode(text: str) -> bytes:
    return b64decode(text, validate=True)


@dataclass(frozen=True)
class PublicKey:
    raw: bytes

    @classmethod
    def parse(cls, text: str) -> "PublicKey":
        found = re.fullmatch(rf"{KEY_NAME}\+([0-9a-fA-F]{{8}})\+([A-Za-z0-9+/]{{44}})", text)
        if not found:
            raise ValueError(f"a public key is one line that starts with '{KEY_NAME}+'")
        key = cls(decode(found[2])[1:])
        if str(key) != f"{KEY_NAME}+{found[1].lower()}+{found[2]}":
            raise ValueError("the public key does not match its own id, so it was miscopied")
        return key

    @cached_property
    def id(self) -> str:
        return sha256(f"{KEY_NAME}\n".encode() + _ED25519 + self.raw).hexdigest()[:8]

    def __str__(self) -> str:
        return f"{KEY_NAME}+{self.id}+{encode(_ED25519 + self.raw)}"

    def signed(self, note: str) -> bool:
        text, _, signatures = note.rpartition("\n\n")
        for line in signatures.split("\n"):
            if not line.startswith(_SIGNATURE_LINE):
                continue
            try:
                blob = decode(line.removeprefix(_SIGNATURE_LINE))
                if blob[:4].hex() == self.id:
                    key = Ed25519PublicKey.from_public_bytes(self.raw)
                    key.verify(blob[4:], f"{text}\n".encode())
                    return True
            except (ValueError, InvalidSignature):
                return False
        return False


class SigningKey:
    def __init__(self, seed: str) -> None:
        """`seed` is 32 bytes in base64."""
        self._key = Ed25519PrivateKey.from_private_bytes(decode(seed))
        self.public = PublicKey(self._key.public_key().public_bytes_raw())

    def signature_line(self, text: str) -> str:
        blob = bytes.fromhex(self.public.id) + self._key.sign(text.encode())
        return f"{_SIGNATURE_LINE}{encode(blob)}\n"


def sign(lines: Iterable[str], *keys: SigningKey) -> str:
    text = "".join(f"{line}\n" for line in lines)
    return f"{text}\n{''.join(key.signature_line(text) for key in keys)}"


def lines_of(note: str) -> list[str]:
    """What a note says, without its signatures."""
    return note.rpartition("\n\n")[0].split("\n")


@dataclass(frozen=True)
class TreeHead:
    """What a checkpoint states. Parsing one does not check its signature."""

    origin: str
    size: int
    root: bytes

    @classmethod
    def parse(cls, note: str) -> "TreeHead":
        found = re.fullmatch(
            r"(secondkey/[0-9a-f]{32}/[1-9][0-9]{0,3})\n([1-9][0-9]{0,17})\n([A-Za-z0-9+/]{43}=)",
            "\n".join(lines_of(note)),
        )
        if not found:
            raise ValueError(
                "a checkpoint has an origin, a size, a root hash, an empty line and a signature"
            )
        return cls(found[1], int(found[2]), decode(found[3]))

    @property
    def log(self) -> int:
        """1 for an install's first log. Each restore begins the next."""
        return int(self.origin.rpartition("/")[2])

    def signed_by(self, key: SigningKey) -> str:
        return sign([self.origin, str(self.size), encode(self.root)], key)


def read_checkpoint(text: str) -> str:
    """A checkpoint as it was signed, whatever a mail program or an editor did to its spacing."""
    lines = [line.strip() for line in text.removeprefix("\ufeff").splitlines() if line.strip()]
    note = "".join(f"{line}\n" for line in [*lines[:3], "", *lines[3:]])
    TreeHead.parse(note)
    if len(lines) < 4:
        raise ValueError("the checkpoint's last line, its signature, is missing")
    return note


def read_keys(text: str) -> list[PublicKey]:
    """One key a line. Lines that start with # are comments."""
    lines = [line.strip() for line in text.splitlines()]
    keys = [PublicKey.parse(line) for line in lines if line and not line.startswith("#")]
    if not keys:
        raise ValueError("there is no key in it")
    return keys


def handover(old: SigningKey, new: SigningKey) -> str:
    return sign([_HANDOVER, str(old.public), str(new.public)], old, new)


def handovers(notes: Iterable[str]) -> list[tuple[PublicKey, PublicKey]]:
    """The (old, new) keys of those notes that are handovers signed by both."""
    pairs = []
    for note in notes:
        try:
            title, old, new = lines_of(note)
            pair = PublicKey.parse(old), PublicKey.parse(new)
        except ValueError:
            continue
        if title == _HANDOVER and all(key.signed(note) for key in pair):
            pairs.append(pair)
    return pairs


def reachable(
    keys: Iterable[PublicKey], links: list[tuple[PublicKey, PublicKey]]
) -> set[PublicKey]:
    """These keys, and every key that `links` lead to from them."""
    found = set(keys)
    while more := {to for start, to in links if start in found} - found:
        found |= more
    return found
