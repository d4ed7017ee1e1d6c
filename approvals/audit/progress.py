"""How far the log has been verified, and the results of its checks.

The place is signed with a secret that is not in the database, so that nobody there can move it on.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.core import signing
from django.db import transaction
from django.db.models import Min

from approvals.audit.findings import Verdict
from approvals.audit.merkle import Tree, split
from approvals.audit.notes import TreeHead
from approvals.audit.record import record
from approvals.audit.sealing import latest_checkpoint
from approvals.models.audit import LogCheck
from approvals.models.events import Leaf, Unsealed
from approvals.runtime.clock import database_now
from approvals.values.actors import Actor

_SALT = "secondkey.audit.progress"


@dataclass(frozen=True)
class Progress:
    note: str
    # In hexadecimal, the subtrees from which the tree goes on.
    peaks: str
    # Events with a higher serial may not have been sealed yet.
    serial: int
    at: datetime
    # When the last full check that passed began.
    full_at: datetime

    @classmethod
    def now(cls, full_at: datetime | None = None) -> Self | None:
        """The end of the log, taken before a check. None if there is no sound one."""
        at = database_now()
        waiting = Unsealed.objects.aggregate(first=Min("event_id"))["first"]
        if not (last := latest_checkpoint()):
            return None
        leaf = Leaf.objects.filter(log=last.log, index=last.size - 1).first()
        sealed = leaf.event_id if leaf else 0
        serial = sealed if waiting is None else min(sealed, waiting - 1)
        progress = cls(last.note, bytes(last.peaks).hex(), serial, at, full_at or at)
        try:
            tree = progress.tree()
        except ValueError:
            return None
        sound = len(tree.peaks) == tree.size.bit_count() and tree.root == progress.head.root
        return progress if sound else None

    @classmethod
    def stored(cls) -> Self | None:
        """The furthest place with a true signature."""
        places = []
        for signed in LogCheck.objects.exclude(progress="").values_list("progress", flat=True):
            try:
                note, peaks, serial, *times = signing.loads(signed, salt=_SALT)
            except signing.BadSignature:
                continue
            places.append(cls(note, peaks, serial, *map(datetime.fromisoformat, times)))
        return max(places, key=lambda place: place.at, default=None)

    @property
    def head(self) -> TreeHead:
        return TreeHead.parse(self.note)

    def tree(self) -> Tree:
        return Tree(self.head.size, split(bytes.fromhex(self.peaks)))

    def signed(self) -> str:
        times = [self.at.isoformat(), self.full_at.isoformat()]
        return signing.dumps([self.note, self.peaks, self.serial, *times], salt=_SALT)


def keep_result(kind: str, verdict: Verdict, reached: Progress | None, by: Actor) -> LogCheck:
    """For the console, and in the log itself. A check that fails leaves the place where it was."""
    hourly = kind == LogCheck.Kind.HOURLY
    counted = f"{verdict.events:,} {'new ' if hourly else ''}events verified."
    message = verdict.problem or " ".join([counted, *verdict.notes])
    outcome = {"at": database_now(), "passed": verdict.intact, "message": message}
    if verdict.intact and reached:
        outcome["progress"] = reached.signed()
    detail = {"events": verdict.events} if verdict.intact else {"problem": message}
    with transaction.atomic():
        record(
            "audit.verified" if verdict.intact else "audit.verification_failed",
            actor=by,
            detail={**detail, "hourly": True} if hourly else detail,
        )
        if verdict.intact and reached and not hourly:
            # This check has looked again at whatever that one found.
            LogCheck.objects.filter(
                kind=LogCheck.Kind.HOURLY, passed=False, at__lt=reached.at
            ).delete()
        return LogCheck.objects.update_or_create(kind=kind, defaults=outcome)[0]


def verifications() -> dict[str, LogCheck]:
    return LogCheck.objects.in_bulk([LogCheck.Kind.VERIFY, LogCheck.Kind.HOURLY])


def standing_result() -> LogCheck | None:
    """What a page may say of the whole log: a failure of either kind, or else the full check."""
    checks = verifications()
    failed = [check for check in checks.values() if not check.passed]
    return max(failed, key=lambda check: check.at, default=checks.get(LogCheck.Kind.VERIFY))
