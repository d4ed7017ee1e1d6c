"""The checks and the wording that the live log and a bundle share. Needs no Django."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from approvals.audit.entries import (
    FORMAT_VERSION,
    LOG_STARTED,
    PARTS_ERASED,
    SALT_LENGTH,
    personal_digest,
)
from approvals.audit.notes import TreeHead


class Broken(Exception):
    """Verification failed. The message says where and how."""


@dataclass
class Verdict:
    problem: str = ""
    events: int = 0
    erased_parts: int = 0
    # What was proved, and what was not.
    notes: list[str] = field(default_factory=list)

    @property
    def intact(self) -> bool:
        return not self.problem


class Place(NamedTuple):
    log: int
    number: int

    def __str__(self) -> str:
        return f"{self.number}" if self.log == 1 else f"{self.number} of log {self.log}"


def hint(canonical: str) -> str:
    """What an event claims to be, to help find it. Escaped, since the text may be forged."""
    try:
        event = json.loads(canonical)
        words = f"{event['type']} at {event['at']}"
    except (ValueError, KeyError, TypeError, RecursionError):
        return "unreadable"
    return json.dumps(words[:100])[1:-1]


class Contents:
    """Takes events whose hashes are already checked, in order, and checks what they say."""

    def __init__(self, checkpoints: Mapping[int, str]) -> None:
        self._checkpoints = checkpoints
        self._absent: dict[str, str] = {}
        self.events = 0
        self.erased_parts = 0

    def add(
        self, place: Place, canonical: str, salt: str | None, personal: str | None
    ) -> dict[str, Any]:
        try:
            event: dict[str, Any] = json.loads(canonical)
            self._check(place, event, salt, personal)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise Broken(f"Event {place} was changed: it is not a well-formed event.") from None
        self.events += 1
        return event

    def finish(self) -> None:
        for name in self._absent.values():
            raise Broken(f"{name} is missing its personal part, and no sealed erasure covers it.")

    def _check(
        self, place: Place, event: dict[str, Any], salt: str | None, personal: str | None
    ) -> None:
        if event["version"] != FORMAT_VERSION:
            raise Broken(f"Event {place} has a format that needs a later version of Secondkey.")
        digest = event["personal_digest"]
        # With a longer salt, text could move out of the part and leave the digest as it is.
        if personal is not None and (
            len(salt or "") != SALT_LENGTH
            or digest != personal_digest(salt or "", personal.encode())
        ):
            raise Broken(f"{_name(place, event)} was changed in its personal part.")
        if personal is None and digest:
            self._absent[digest] = _name(place, event)
        if event["type"] == PARTS_ERASED:
            for erased in event["detail"]["parts"]:
                self.erased_parts += self._absent.pop(erased, None) is not None
        if place.number == 0 and place.log > 1:
            cited = event["detail"]["previous"] if event["type"] == LOG_STARTED else None
            if cited != self._checkpoints.get(place.log - 1, ""):
                raise Broken(
                    f"Log {place.log - 1} was changed or is missing: "
                    f"it does not end at the checkpoint that log {place.log} cites."
                )


def check_reach(earlier: TreeHead, heads: Mapping[int, TreeHead]) -> None:
    """The log must be the one that an earlier checkpoint came from, and no shorter."""
    head = heads.get(earlier.log)
    if not head or head.origin != earlier.origin:
        raise Broken(
            f"The earlier checkpoint is of the log {earlier.origin}, which is not here: "
            "it comes from another install, or the whole history was replaced."
        )
    if head.size < earlier.size:
        why = (
            "The log was closed there, as happens when an older backup is restored."
            if head.log < max(heads)
            else "History was cut short, or that checkpoint is the later of the two."
        )
        raise Broken(
            f"Event {Place(head.log, head.size)} is missing: the earlier checkpoint covers "
            f"{earlier.size:,} events and this log only {head.size:,}. {why}"
        )


def check_root(earlier: TreeHead, root: bytes) -> None:
    if root != earlier.root:
        raise Broken(
            f"History was rewritten: the first {earlier.size:,} events are not those "
            "that the earlier checkpoint covers."
        )


def _name(place: Place, event: Mapping[str, Any]) -> str:
    return f"Event {place} ({event['type']} at {event['at']})"
