"""Changing the signing key, and beginning a new log."""

import secrets
from contextlib import suppress

from approvals.audit import keys
from approvals.audit.entries import KEY_ROTATED, LOG_STARTED
from approvals.audit.keys import CannotSeal
from approvals.audit.merkle import Tree
from approvals.audit.notes import PublicKey, SigningKey, TreeHead, handover, read_checkpoint
from approvals.audit.record import record
from approvals.audit.sealing import (
    OpenLog,
    genuine,
    latest_checkpoint,
    open_log,
    seal,
    sealing_lock,
    take_waiting,
)
from approvals.models.events import Checkpoint, Event, Unsealed
from approvals.values.actors import Actor
from approvals.values.errors import Conflict, Invalid
from approvals.values.redaction import is_storable


def add_key(new: SigningKey, *, by: Actor) -> None:
    """Hand over to a new key. The present one also signs until `retire_keys`."""
    seal()
    with sealing_lock():
        log = open_log()
        record(
            KEY_ROTATED,
            actor=by,
            detail={
                "old_key": str(log.key.public),
                "new_key": str(new.public),
                "handover": handover(log.key, new),
            },
        )
        log.signers = [*log.signers, str(new.public)]
        _append_waiting(log)


def retire_keys(*, by: Actor, keep: SigningKey | None = None) -> list[PublicKey]:
    """Stop every key but the newest from signing. It takes that key to do so."""
    seal()
    with sealing_lock():
        log = open_log()
        log.key = keep or log.key
        *older, newest = map(PublicKey.parse, log.signers)
        if not older:
            raise Conflict("nothing_to_retire", f"Only one key ({newest.id}) signs the log.")
        if log.key.public != newest:
            raise Conflict(
                "old_key",
                f"This machine still has the key {log.key.public.id}. "
                f"Set SECONDKEY_SIGNING_KEY to the new one ({newest.id}) everywhere first.",
            )
        record("audit.key_retired", actor=by, detail={"keys": [str(key) for key in older]})
        log.signers = [str(newest)]
        _append_waiting(log)
    return older


def begin_new_log(
    *, by: Actor, reason: str, outside_checkpoint: str = "", adopt: bool = False
) -> Event:
    """Close the log and begin one that cites its last checkpoint. Older events stay verifiable.

    A restored log may have gone on elsewhere, and going on from it here would sign two histories.
    `outside_checkpoint` is the last copy kept outside the database, which shows how much was lost.
    `adopt` also seals events with no valid stamp, as a machine with the wrong secrets leaves them.
    """
    if not reason.strip() or not is_storable(reason):
        raise Invalid("reason_required", "Say why the log is closed, in valid UTF-8 text.")
    try:
        outside = read_checkpoint(outside_checkpoint) if outside_checkpoint else None
    except ValueError as error:
        raise Invalid("bad_checkpoint", f"That is not a checkpoint: {error}.") from None
    with suppress(CannotSeal):
        seal()
    with sealing_lock():
        last = latest_checkpoint()
        origin = f"secondkey/{secrets.token_hex(16)}/{last.log + 1 if last else 1}"
        log = OpenLog(origin, Tree(), keys.own_key(), [str(keys.own_key().public)])
        try:
            if last:
                log.key, log.signers = keys.key_among(last.signers), last.signers
        except CannotSeal:
            # The key is lost, and with it the means to check the stamps of what was waiting.
            Unsealed.objects.all().delete()
            adopt = True
        strays = Event.objects.filter(leaf=None, unsealed=None).order_by("id")
        adopted = list(strays.values_list("id", "canonical")) if adopt else []
        event = record(
            LOG_STARTED,
            actor=by,
            detail={
                "reason": reason,
                "key": str(log.key.public),
                "previous": last.note if last else None,
                "outside_checkpoint": outside,
                "events_lost": _lost(last, outside),
                "events_adopted": len(adopted),
            },
        )
        Unsealed.objects.filter(event=event).delete()
        log.append([(event.id, event.canonical), *adopted])
        _append_waiting(log)
    return event


def _lost(last: Checkpoint | None, outside: str | None) -> int | None:
    if last and outside and (head := TreeHead.parse(outside)).log == last.log:
        return max(head.size - last.size, 0)
    return None


def _append_waiting(log: OpenLog) -> None:
    while batch := take_waiting():
        log.append(genuine(batch))
