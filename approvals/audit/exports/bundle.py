"""Writes an evidence bundle. docs/audit-format.md describes it."""

import json
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import chain
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.audit import bundle_files as files
from approvals.audit import keys
from approvals.audit.entries import PARTS_ERASED
from approvals.audit.exports.formats import json_line
from approvals.audit.filters import Filters
from approvals.audit.notes import TreeHead, sign
from approvals.audit.proofs import link_to, proofs_of
from approvals.audit.sealing import last_checkpoints, latest_checkpoint
from approvals.audit.snapshot import CHUNK, batches
from approvals.models.events import Event, Leaf
from approvals.values.errors import Conflict, Invalid

Counted = Callable[[Iterable[Any]], Iterable[Any]]

_ENTRY = ("log", "index", "event", "salt", "personal")
_COLUMNS = ("leaf__log", "leaf__index", "canonical", "personal__salt", "personal__canonical")


def write_bundle(file: IO[bytes], filters: Filters, since: str, counted: Counted) -> None:
    """Call it inside a snapshot. `since` is an auditor's earlier checkpoint, if they have one."""
    last = latest_checkpoint()
    if not last:
        raise Conflict("nothing_sealed", "Nothing is sealed yet, so there is nothing to prove.")
    key = keys.key_among(last.signers)
    notes = last_checkpoints()
    heads = _heads(notes)
    anchor = anchor_for(since)
    events = Event.objects.filter(_with_what_verifying_needs(filters))
    leaves = Leaf.objects.filter(event__in=events) if filters.stated() else Leaf.objects.all()
    # The fastest level: hashes do not compress, and the rest is repetitive enough.
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        count, of_events = _add(archive, files.EVENTS, counted(_entries(events)))
        _, of_proofs = _add(archive, files.PROOFS, _proofs(leaves, heads))
        _, of_checkpoint = _add(archive, files.CHECKPOINT, [last.note.encode()])
        manifest = files.Manifest(
            format="secondkey-bundle",
            version=1,
            created_at=timezone.now().isoformat(timespec="seconds"),
            filters=filters.stated(),
            events=count,
            earlier_checkpoints=list(notes.values())[:-1],
            handovers=keys.handover_notes(),
            anchor=anchor,
            files={
                files.CHECKPOINT: of_checkpoint,
                files.EVENTS: of_events,
                files.PROOFS: of_proofs,
            },
        )
        text = manifest.model_dump_json(indent=2).encode()
        _add(archive, files.MANIFEST, [text])
        _add(archive, files.SIGNATURE, [sign(files.signed_lines(text), key).encode()])


def anchor_for(since: str) -> files.Proof | None:
    if not since:
        return None
    earlier = TreeHead.parse(since)
    head = _heads(last_checkpoints()).get(earlier.log)
    if not head or head.origin != earlier.origin or head.size < earlier.size:
        raise Invalid(
            "foreign_checkpoint",
            "The earlier checkpoint is not part of this log. It is from another install, "
            "or events have been lost since.",
        )
    return link_to(earlier, head)


def _heads(notes: dict[int, str]) -> dict[int, TreeHead]:
    try:
        return {log: TreeHead.parse(note) for log, note in notes.items()}
    except ValueError:
        raise Conflict("log_altered", "A checkpoint was altered in the database.") from None


def _with_what_verifying_needs(filters: Filters) -> Q:
    """A filter cannot leave out the first event of a later log, or the record of an erasure."""
    if not filters.stated():
        return Q()
    bare = (
        filters.events().filter(personal=None).exclude(canonical__contains='"personal_digest":null')
    )
    absent = {
        json.loads(canonical)["personal_digest"]
        for canonical in bare.values_list("canonical", flat=True).iterator(CHUNK)
    }
    needed = [
        erasure.id
        for erasure in Event.objects.filter(type=PARTS_ERASED).iterator(100)
        if not absent.isdisjoint(erasure.detail["parts"])
    ]
    for log in list(last_checkpoints())[1:]:
        needed += Leaf.objects.filter(log=log, index=0).values_list("event_id", flat=True)
    return filters.event_condition() | Q(id__in=needed)


def _entries(events: QuerySet[Event]) -> Iterator[bytes]:
    sealed = events.filter(leaf__isnull=False).order_by("leaf__log", "leaf__index")
    # Neither sealed nor waiting to be: somebody put these there, and the auditor should know.
    strays = events.filter(leaf=None, unsealed=None).order_by("id")
    for row in chain(*(part.values_list(*_COLUMNS).iterator(CHUNK) for part in (sealed, strays))):
        yield json_line(dict(zip(_ENTRY, row, strict=True)))


def _proofs(leaves: QuerySet[Leaf], heads: dict[int, TreeHead]) -> Iterator[bytes]:
    for log, head in heads.items():
        in_order = leaves.filter(log=log).order_by("index")
        indexes = in_order.values_list("index", flat=True).iterator(CHUNK)
        for batch in batches(indexes):
            lines = (f"{proof.model_dump_json()}\n" for proof in proofs_of(batch, head))
            yield "".join(lines).encode()


def _add(archive: ZipFile, name: str, pieces: Iterable[bytes]) -> tuple[int, str]:
    count, digest = 0, sha256()
    with archive.open(name, "w", force_zip64=True) as member:
        for piece in pieces:
            member.write(piece)
            digest.update(piece)
            count += 1
    return count, digest.hexdigest()
