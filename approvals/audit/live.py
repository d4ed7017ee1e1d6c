"""Verifies the log where it lies, in the database, and the working rows against it."""

from collections.abc import Generator
from contextlib import closing, suppress
from datetime import UTC
from typing import Any, cast

from django.db import connection, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from approvals.audit import copies, keys
from approvals.audit.compared_rollups import compare_rollups, mend_rollups
from approvals.audit.findings import Broken, Contents, Place, Verdict, check_reach, check_root, hint
from approvals.audit.keys import CannotSeal
from approvals.audit.merkle import Tree, leaf_hash, split
from approvals.audit.notes import TreeHead
from approvals.audit.record import record
from approvals.audit.sealing import last_checkpoints, latest_checkpoint, seal
from approvals.audit.snapshot import CHUNK, snapshot
from approvals.audit.transcript_versions import compare_transcripts
from approvals.audit.working_rows import compare_actions
from approvals.models.audit import LogCheck
from approvals.models.events import Checkpoint, Event, Leaf
from approvals.values.actors import SCHEDULER, Actor

_COLUMNS = ("type", "actor_kind", "actor", "agent", "tool", "action_id", "target", "customer")
_LEAVES = f"""
    SELECT leaf.index, leaf.hashes, event.canonical, part.salt, part.canonical, event.at, event.id,
        {", ".join(f"event.{column}" for column in _COLUMNS)}
    FROM approvals_leaf leaf
    LEFT JOIN approvals_event event ON event.id = leaf.event_id
    LEFT JOIN approvals_eventpersonal part ON part.event_id = leaf.event_id
    WHERE leaf.log = %s ORDER BY leaf.index
"""


def check_log(*, by: Actor = SCHEDULER) -> LogCheck:
    """Verify the log, and keep the result for the console and in the log itself."""
    # Rows are compared with waiting events too, and only sealing tells a forged one of those.
    with suppress(CannotSeal):
        seal()
    verdict = verify_log()
    message = verdict.problem or " ".join([f"{verdict.events:,} events verified.", *verdict.notes])
    with transaction.atomic():
        record(
            "audit.verified" if verdict.intact else "audit.verification_failed",
            actor=by,
            detail={"events": verdict.events} if verdict.intact else {"problem": message},
        )
        result = LogCheck(LogCheck.Kind.VERIFY, timezone.now(), verdict.intact, message)
        result.save()
    mend_rollups(verdict.problem)
    return result


def verify_log() -> Verdict:
    # Before the snapshot, or a copy made meanwhile would seem to cover events that are missing.
    copied = copies.newest_copy()
    try:
        with snapshot():
            return _verify(copied)
    except Broken as broken:
        return Verdict(problem=str(broken))


def _verify(copied: TreeHead | None) -> Verdict:
    notes = last_checkpoints()
    heads = {log: _head(note, log) for log, note in notes.items()}
    _check_signature()
    contents = Contents(notes)
    problems = []
    # Each log by itself, so that an old fault does not hide a new one.
    for head in heads.values():
        try:
            _check_tree(head, contents, copied)
        except Broken as broken:
            problems.append(str(broken))
    if problems:
        raise Broken(" ".join(problems))
    _check_nothing_added(list(heads))
    contents.finish()
    verdict = Verdict(events=contents.events, erased_parts=contents.erased_parts)
    # Once a restore has closed its log, a copy may rightly be ahead of it.
    if copied and copied.log >= max(heads, default=0):
        check_reach(copied, heads)
        verdict.notes.append("They agree with the last checkpoint copied outside the database.")
    compare_transcripts()
    if actions := compare_actions():
        verdict.notes.append(
            f"Actions compared with their events: {actions:,}. What was asked, the amounts, "
            "approvals, states and outcomes in the working tables agree with the log."
        )
    compare_rollups()
    return verdict


def _head(note: str, log: int) -> TreeHead:
    try:
        head = TreeHead.parse(note)
    except ValueError:
        head = None
    if not head or head.log != log:
        raise Broken(f"A checkpoint of log {log} was changed: it cannot be read.")
    return head


def _check_signature() -> None:
    """Of the last checkpoint. It covers its log, whose first event cites the log before."""
    if last := latest_checkpoint():
        try:
            ours = keys.key_among(last.signers).public
        except CannotSeal as error:
            raise Broken(error.message) from None
        if not any(key.signed(last.note) for key in keys.related_to(ours)):
            raise Broken("The last checkpoint was changed: it is not signed by this log's key.")


def _check_tree(head: TreeHead, contents: Contents, copied: TreeHead | None) -> None:
    checkpoints = Checkpoint.objects.filter(log=head.log).order_by("size")
    tree, agreed = Tree(), 0
    notes = cast(
        Generator[str, None, None], checkpoints.values_list("note", flat=True).iterator(CHUNK)
    )
    with closing(_leaves(head.log)) as leaves, closing(notes):
        # Every checkpoint, since they narrow down a change whose hashes were all recomputed.
        for note in notes:
            signed = _head(note, head.log)
            while tree.size < signed.size:
                _check_leaf(next(leaves, None), head.log, tree, contents)
                if copied and (copied.origin, copied.size) == (head.origin, tree.size):
                    check_root(copied, tree.root)
            if tree.root != signed.root:
                raise _changed_among(head.log, agreed, tree.size - 1)
            agreed = tree.size
        for index, _, canonical, *_ in leaves:
            raise Broken(
                f"Event {Place(head.log, index)} ({hint(canonical)}) was added: "
                "no checkpoint covers it."
            )


def _leaves(log: int) -> Generator[tuple[Any, ...], None, None]:
    with connection.chunked_cursor() as cursor:
        cursor.execute(_LEAVES, [log])
        while rows := cursor.fetchmany(CHUNK):
            yield from rows


def _check_leaf(row: tuple[Any, ...] | None, log: int, tree: Tree, contents: Contents) -> None:
    place = Place(log, tree.size)
    if not row or row[0] != place.number or row[2] is None:
        raise Broken(f"Event {place} is missing.")
    _, stored, canonical, salt, personal, at, *columns = row
    hashes = tree.append(leaf_hash(canonical.encode()))
    if b"".join(hashes) != stored:
        raise _disagreement(place, canonical, hashes, split(stored))
    event = contents.add(place, canonical, salt, personal)
    found_by = [at.astimezone(UTC).isoformat(timespec="microseconds"), *columns]
    if found_by != [event.get(column) for column in ("at", "serial", *_COLUMNS)]:
        raise Broken(
            f"Event {place} ({hint(canonical)}) was changed in the columns that searches use."
        )


def _disagreement(place: Place, canonical: str, ours: list[bytes], stored: list[bytes]) -> Broken:
    if ours[:1] != stored[:1]:
        if Leaf.objects.extra(where=["substr(hashes, 1, 32) = %s"], params=ours[:1]).exists():
            return Broken(f"Event {place} is out of order: another is in its place.")
        return Broken(f"Event {place} ({hint(canonical)}) was changed.")
    if len(ours) != len(stored):
        return Broken(f"Event {place} is out of order: another is in its place.")
    level = next(level for level in range(len(ours)) if ours[level] != stored[level])
    return _changed_among(place.log, place.number + 1 - (1 << level), place.number)


def _changed_among(log: int, first: int, last: int) -> Broken:
    which = f"One of events {first} to" if first < last else "Event"
    return Broken(f"{which} {Place(log, last)} was changed or moved, along with its hash.")


def _check_nothing_added(logs: list[int]) -> None:
    in_tree = Leaf.objects.filter(event=OuterRef("pk"), log__in=logs)
    if added := Event.objects.filter(~Exists(in_tree), unsealed=None).order_by("id").first():
        raise Broken(
            f"An event ({hint(added.canonical)}, row {added.id}) was added to the database, "
            "or changed before it was sealed."
        )
