"""Checks of the tree in the database, which the full and the hourly verification share."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from datetime import UTC
from typing import Any, cast

from django.db import connection
from django.db.models import Exists, OuterRef, Q

from approvals.audit import keys
from approvals.audit.findings import Broken, Contents, Place, check_reach, check_root, hint
from approvals.audit.keys import CannotSeal
from approvals.audit.merkle import Tree, leaf_hash, split
from approvals.audit.notes import TreeHead
from approvals.audit.proofs import check_extends
from approvals.audit.sealing import latest_checkpoint
from approvals.audit.snapshot import CHUNK
from approvals.models.events import Checkpoint, Event, Leaf

_COLUMNS = ("type", "actor_kind", "actor", "agent", "tool", "action_id", "target", "customer")
# A leaf that was added under a negative index must be met too.
_BEFORE_ALL = -(2**63)
_LEAVES = f"""
    SELECT leaf.index, leaf.hashes, event.canonical, part.salt, part.canonical, event.at, event.id,
        {", ".join(f"event.{column}" for column in _COLUMNS)}
    FROM approvals_leaf leaf
    LEFT JOIN approvals_event event ON event.id = leaf.event_id
    LEFT JOIN approvals_eventpersonal part ON part.event_id = leaf.event_id
    WHERE leaf.log = %s AND leaf.index >= %s ORDER BY leaf.index
"""


def signed_heads(notes: Mapping[int, str]) -> dict[int, TreeHead]:
    heads = {log: _head(note, log) for log, note in notes.items()}
    _check_signature()
    return heads


def check_only_appended(earlier: Iterable[TreeHead], heads: Mapping[int, TreeHead]) -> None:
    for then in earlier:
        # Once a restore has closed its log, an earlier checkpoint may rightly be ahead of it.
        if then.log >= max(heads, default=0):
            check_reach(then, heads)
            try:
                check_extends(then, heads[then.log])
            except ValueError:
                place = Place(then.log, then.size - 1)
                raise Broken(f"A part of the tree around event {place} is missing.") from None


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


def check_tree(
    head: TreeHead, contents: Contents, copied: TreeHead | None = None, start: Tree | None = None
) -> None:
    """`start` is the part that was verified before. Without it, from the first event."""
    tree = start or Tree()
    agreed = tree.size
    checkpoints = Checkpoint.objects.filter(log=head.log).order_by("size")
    if start:
        checkpoints = checkpoints.filter(size__gte=start.size)
    notes = cast(
        Generator[str, None, None], checkpoints.values_list("note", flat=True).iterator(CHUNK)
    )
    with closing(_leaves(head.log, tree.size)) as leaves, closing(notes):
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


def _leaves(log: int, first: int) -> Generator[tuple[Any, ...], None, None]:
    with connection.chunked_cursor() as cursor:
        cursor.execute(_LEAVES, [log, first or _BEFORE_ALL])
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


def check_nothing_added(logs: list[int], *only: Q) -> None:
    in_tree = Leaf.objects.filter(event=OuterRef("pk"), log__in=logs)
    strays = Event.objects.filter(*only, ~Exists(in_tree), unsealed=None)
    # Not `first`, whose ordering would have PostgreSQL walk every event.
    if (first := min(strays.values_list("id", flat=True), default=None)) is not None:
        added = Event.objects.get(id=first)
        raise Broken(
            f"An event ({hint(added.canonical)}, row {added.id}) was added to the database, "
            "or changed before it was sealed."
        )
