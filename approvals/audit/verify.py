"""Verifies an evidence bundle against the auditor's key. No Django, database or network."""

import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from approvals.audit import bundle_files as files
from approvals.audit.bundle_files import Entry, Proof
from approvals.audit.findings import Broken, Contents, Place, Verdict, check_reach, check_root, hint
from approvals.audit.merkle import leaf_hash, roots_from_proof
from approvals.audit.notes import (
    PublicKey,
    TreeHead,
    decode,
    encode,
    handovers,
    lines_of,
    reachable,
)


def verify_bundle(
    bundle: Path | IO[bytes], keys: Collection[PublicKey], since: str = ""
) -> Verdict:
    """`since` is a checkpoint that the auditor was given earlier."""
    try:
        with ZipFile(bundle) as archive:
            return _Verification(archive, keys, since).run()
    except Broken as broken:
        return Verdict(problem=str(broken))
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        return Verdict(problem=f"The bundle is damaged, or is not a zip file: {error}.")


class _Verification:
    def __init__(self, archive: ZipFile, keys: Collection[PublicKey], since: str) -> None:
        files.check_names(archive)
        self.archive = archive
        self.manifest = files.read_manifest(archive)
        self.complete = not self.manifest.filters
        links = handovers(self.manifest.handovers)
        self.given_keys = set(keys)
        self.trusted = reachable(keys, links)

        last = files.read_small(archive, files.CHECKPOINT).decode(errors="replace")
        self.signer = self._signer_of(last, "The checkpoint")
        # Earlier logs need no trusted signature: the first event of the next log cites each.
        self.checkpoints = dict(enumerate([*self.manifest.earlier_checkpoints, last], start=1))
        self.heads = {log: _head(note, log) for log, note in self.checkpoints.items()}

        self.earlier = TreeHead.parse(since) if since else None
        self.appended_only = False
        if self.earlier:
            replaced = reachable(keys, [(new, old) for old, new in links])
            if not any(key.signed(since) for key in self.trusted | replaced):
                raise Broken("The earlier checkpoint is not signed by your key.")
            check_reach(self.earlier, self.heads)

    def run(self) -> Verdict:
        contents = Contents(self.checkpoints)
        entries = files.read_entries(self.archive)
        proofs = files.read_proofs(self.archive)
        unproved = None
        previous = None
        for proof in proofs:
            entry = next(entries, None)
            self._check_sequence(previous, proof, proofs)
            if not entry or _leaf(entry) != proof.leaf:
                raise _mismatch(entry, proof, entries, proofs)
            if proof.path is None:
                unproved = unproved or proof.place
            elif not self._proves(proof):
                raise Broken(
                    f"Event {proof.place} ({hint(entry.event)}) was changed or added, or its "
                    "proof was: together they do not lead to the signed checkpoint."
                )
            if (entry.log, entry.index) != proof.place:
                raise Broken(f"Event {proof.place} was changed: it is given another number.")
            contents.add(proof.place, entry.event, entry.salt, entry.personal)
            previous = proof.place
        if missing := self._due_after(previous):
            raise Broken(f"Event {missing} is missing.")
        for extra in entries:
            raise _added(extra, "at the end")
        if unproved:
            raise Broken(f"Event {unproved} has no proof: a part of the tree is missing.")
        contents.finish()
        self._check_files(contents.events)
        self._check_anchor()
        return Verdict(
            events=contents.events, erased_parts=contents.erased_parts, notes=list(self._notes())
        )

    def _signer_of(self, note: str, what: str) -> PublicKey:
        for key in self.trusted:
            if key.signed(note):
                return key
        raise Broken(f"{what} was changed, or is not signed by your key or one it handed over to.")

    def _due_after(self, previous: Place | None) -> Place | None:
        """The next event that must be there. No filter drops the first of a later log."""
        log, number = (previous.log, previous.number + 1) if previous else (1, 0)
        if self.complete and number < self.heads[log].size:
            return Place(log, number)
        return Place(log + 1, 0) if log + 1 in self.heads else None

    def _check_sequence(self, previous: Place | None, proof: Proof, later: Iterator[Proof]) -> None:
        head = self.heads.get(proof.log)
        if not head or not 0 <= proof.index < head.size:
            raise Broken(f"Event {proof.place} was added: no checkpoint covers it.")
        if previous and proof.place <= previous:
            what = "was added" if self.complete or proof.place == previous else "is out of order"
            raise Broken(f"Event {proof.place} {what}: it follows event {previous}.")
        due = self._due_after(previous)
        if due and proof.place > due:
            moved = any(other.place == due for other in later)
            raise Broken(f"Event {due} is {'out of order' if moved else 'missing'}.")

    def _proves(self, proof: Proof) -> bool:
        head = self.heads.get(proof.log)
        if not head or proof.path is None:
            return False
        try:
            path = [decode(sibling) for sibling in proof.path]
            root, root_then = roots_from_proof(decode(proof.leaf), proof.index, head.size, path)
        except ValueError:
            return False
        if root != head.root:
            return False
        if self.earlier and proof.place == (self.earlier.log, self.earlier.size - 1):
            check_root(self.earlier, root_then)
            self.appended_only = True
        return True

    def _check_files(self, events: int) -> None:
        """Last, so that a fault in an event is reported as that, and not as a changed file."""
        signature = files.read_small(self.archive, files.SIGNATURE).decode(errors="replace")
        self._signer_of(signature, "The manifest's signature")
        manifest = files.read_small(self.archive, files.MANIFEST)
        if lines_of(signature) != files.signed_lines(manifest):
            raise Broken("The manifest was changed after it was signed.")
        if events != self.manifest.events:
            raise Broken(
                f"Events are missing or were added: the signed manifest counts "
                f"{self.manifest.events:,} and the bundle holds {events:,}."
            )
        for name in files.LISTED:
            if files.digest_of(self.archive, name) != self.manifest.files.get(name):
                raise Broken(f"{name} was changed after the export.")

    def _check_anchor(self) -> None:
        if self.manifest.anchor and not self._proves(self.manifest.anchor):
            raise Broken("The proof that links the bundle to an earlier checkpoint is false.")
        if self.earlier and not self.appended_only:
            raise Broken(
                "This filtered bundle has no proof that links it to your earlier checkpoint. "
                "Ask for a complete bundle, or for one exported against that checkpoint."
            )

    def _notes(self) -> Iterator[str]:
        last = self.heads[len(self.heads)]
        yield f"Exported at {self.manifest.created_at}, when the log held {last.size:,} events."
        if self.signer not in self.given_keys:
            yield f"Your key handed over to {self.signer}. Confirm it, and use it from now on."
        for log in range(1, len(self.heads)):
            yield (
                f"Log {log} ends after {self.heads[log].size:,} events, and log {log + 1} cites "
                "that end. Its first event says why. Anything between the two is in neither."
            )
        if self.earlier:
            yield f"History was only appended to since your checkpoint of {self.earlier.size:,}."
        else:
            yield (
                "Not proved: that the log was never cut short or rewritten by whoever holds the "
                "signing key. Pass a checkpoint that you kept from earlier with --checkpoint."
            )
        if self.complete:
            yield "The bundle is complete: it holds every event that its checkpoint covers."
        else:
            filters = ", ".join(f"{name} {value}" for name, value in self.manifest.filters.items())
            yield (
                f"The bundle is filtered ({filters}). Each event in it is genuine, but it cannot "
                "prove that no other event matches the filter. Only a complete bundle can."
            )


def _head(note: str, log: int) -> TreeHead:
    try:
        head = TreeHead.parse(note)
    except ValueError:
        raise Broken(f"The checkpoint of log {log} was changed: it cannot be read.") from None
    if head.log != log:
        raise Broken(f"Log {log} is missing from the bundle.")
    return head


def _leaf(entry: Entry) -> str:
    return encode(leaf_hash(entry.event.encode()))


def _added(entry: Entry, where: str) -> Broken:
    return Broken(f"An event ({hint(entry.event)}) was added {where}.")


def _mismatch(
    entry: Entry | None, proof: Proof, entries: Iterator[Entry], proofs: Iterator[Proof]
) -> Broken:
    """Tell the four faults apart by what comes later in each file."""
    if not entry:
        return Broken(f"Event {proof.place} is missing.")
    leaf = _leaf(entry)
    comes_later = any(_leaf(other) == proof.leaf for other in entries)
    belongs_later = any(other.leaf == leaf for other in proofs)
    if belongs_later:
        return Broken(f"Event {proof.place} is {'out of order' if comes_later else 'missing'}.")
    if comes_later:
        return _added(entry, f"before event {proof.place}")
    return Broken(f"Event {proof.place} ({hint(entry.event)}) was changed.")
