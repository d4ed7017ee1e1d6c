"""Gives committed events their place in the Merkle tree, under a signed checkpoint."""

import logging
import secrets
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from approvals.audit import keys
from approvals.audit.keys import CannotSeal
from approvals.audit.merkle import Tree, leaf_hash, split
from approvals.audit.notes import SigningKey, TreeHead
from approvals.audit.stamps import is_genuine
from approvals.models.events import Checkpoint
from approvals.models.statements import ModelQuery, Query
from approvals.models.trips import execute, few_trips, one_trip, queue

logger = logging.getLogger(__name__)

# An event's id and its canonical text; in the queue, also its stamp.
Entry = tuple[int, str]
Waiting = tuple[int, str | None, bytes]

BATCH = 2000
_LOCK = int.from_bytes(b"sk2:seal")

_TAKE = """
    WITH taken AS (
        DELETE FROM approvals_unsealed WHERE event_id = ANY(ARRAY(
            SELECT event_id FROM approvals_unsealed ORDER BY event_id LIMIT $1
        )) RETURNING event_id, stamp
    )
    SELECT event_id, (SELECT canonical FROM approvals_event WHERE id = event_id), stamp
    FROM taken ORDER BY event_id
"""
_APPEND = """
    WITH leaves AS (
        INSERT INTO approvals_leaf (event_id, log, index, hashes)
        SELECT event_id, $1, $2::bigint + place - 1, hashes
        FROM unnest($3::bigint[], $4::bytea[])
            WITH ORDINALITY AS new (event_id, hashes, place)
    )
    INSERT INTO approvals_checkpoint (log, size, note, peaks, signers, at)
    VALUES ($1, $5, $6, $7, $8::text[], clock_timestamp())
"""
_LEAF = Query("SELECT event_id FROM approvals_leaf WHERE event_id = $1")
_LATEST = ModelQuery(Checkpoint, "ORDER BY log DESC, size DESC LIMIT 1")

# The last note that this process signed. To verify it would cost twice what signing did.
_signed_here: deque[tuple[SigningKey, str]] = deque(maxlen=1)


@dataclass
class OpenLog:
    """The end of the log, for whoever holds the sealing lock."""

    origin: str
    tree: Tree
    key: SigningKey
    signers: list[str]

    def append(self, events: Sequence[Entry]) -> None:
        if not events:
            return
        first = self.tree.size
        hashes = [b"".join(self.tree.append(leaf_hash(text.encode()))) for _, text in events]
        head = TreeHead(self.origin, self.tree.size, self.tree.root)
        note = head.signed_by(self.key)
        _signed_here.append((self.key, note))
        queue(
            _APPEND,
            *(head.log, first, [event_id for event_id, _ in events], hashes),
            *(head.size, note, b"".join(self.tree.peaks), self.signers),
        )


def seal() -> int:
    """Seal every event committed so far, and say how many that took."""
    return sum(len(batch) for batch in _seal_batches())


def ensure_sealed(event_id: int) -> None:
    """Return once a signed checkpoint covers this event and all that committed before it."""
    if not sealed_among([event_id]):
        raise CannotSeal(f"Event {event_id} was changed or removed before it could be sealed.")


def sealed_among(event_ids: Collection[int]) -> set[int]:
    """Seal every event committed so far, and say which of these a checkpoint then covers."""
    sealed = {each for batch in _seal_batches() for each in batch if each in event_ids}
    with one_trip():
        earlier = [_LEAF(each) for each in event_ids if each not in sealed]
    return sealed | {event_id for leaf in earlier for (event_id,) in leaf.rows}


def latest_checkpoint() -> Checkpoint | None:
    return _LATEST().first


def check_key() -> None:
    """Raises CannotSeal if this machine's key is not the log's."""
    if last := latest_checkpoint():
        keys.key_among(last.signers)


def last_checkpoints() -> dict[int, str]:
    """The last checkpoint of each log, oldest log first."""
    notes = {}
    found = latest_checkpoint()
    while found:
        notes[found.log] = found.note
        found = Checkpoint.objects.filter(log__lt=found.log).order_by("log", "size").last()
    return dict(sorted(notes.items()))


@contextmanager
def sealing_lock() -> Iterator[None]:
    """One sealer at a time. One that freezes loses its connection, and so the lock."""
    with few_trips():
        queue(
            "SELECT set_config('idle_in_transaction_session_timeout', '15s', true),"
            " pg_advisory_xact_lock($1)",
            _LOCK,
        )
        yield


def open_log() -> OpenLog:
    return _log_after(latest_checkpoint())


def _log_after(last: Checkpoint | None) -> OpenLog:
    """Go on from the last checkpoint, but never put a signature on a history that was rewritten."""
    if not last:
        key = keys.own_key()
        return OpenLog(f"secondkey/{secrets.token_hex(16)}/1", Tree(), key, [str(key.public)])
    key = keys.key_among(last.signers)
    tree = Tree(last.size, split(bytes(last.peaks)))
    if _is_signed(last.note, key) and len(tree.peaks) == tree.size.bit_count():
        head = TreeHead.parse(last.note)
        if (head.log, head.size, head.root) == (last.log, tree.size, tree.root):
            return OpenLog(head.origin, tree, key, last.signers)
    raise CannotSeal(
        "The audit log cannot be sealed: its last checkpoint was altered in the database. "
        "Find out how, then restore a backup or run `secondkey audit new-log`."
    )


def _is_signed(note: str, key: SigningKey) -> bool:
    if (key, note) in _signed_here or key.public.signed(note):
        return True
    return any(other.signed(note) for other in keys.related_to(key.public))


def take_waiting() -> list[Waiting]:
    """Take the next batch off the queue. It goes back if the transaction fails."""
    return execute(_TAKE, BATCH)


def genuine(batch: list[Waiting]) -> list[Entry]:
    """An event with a false stamp is never sealed, so verification reports it as added."""
    events = []
    for event_id, canonical, stamp in batch:
        if canonical and is_genuine(event_id, canonical, stamp):
            events.append((event_id, canonical))
        else:
            logger.error("Event %s is not as Secondkey wrote it, and is left unsealed", event_id)
    return events


def _seal_batches() -> Iterator[list[int]]:
    while True:
        with sealing_lock():
            last, batch = _LATEST(), take_waiting()
            if not batch:
                return
            # First, so that a machine with the wrong key never gets to judge the stamps.
            log = _log_after(last.first)
            log.append(events := genuine(batch))
        yield [event_id for event_id, _ in events]
        if len(batch) < BATCH:
            return
