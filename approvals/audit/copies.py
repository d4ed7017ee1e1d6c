"""Copies of the checkpoint where the database's superuser cannot reach them."""

import os
from pathlib import Path

import httpx
from django.db import transaction
from django.utils import timezone

from approvals.audit.findings import Broken
from approvals.audit.notes import TreeHead
from approvals.audit.proofs import check_extends
from approvals.audit.record import record
from approvals.audit.sealing import latest_checkpoint
from approvals.models.audit import LogCheck
from approvals.values.actors import SCHEDULER

VARIABLE = "SECONDKEY_CHECKPOINT_COPY"


def copy_checkpoint() -> LogCheck | None:
    """Returns None if there is no destination, or nothing to copy yet."""
    # Before the checkpoint is read, since another machine may be copying a later one.
    previous = newest_copy()
    last = latest_checkpoint()
    if not _destination() or not last:
        return None
    try:
        if folder := _folder():
            _write(last.note, folder, previous)
        else:
            _post(last.note)
    except (OSError, ValueError, Broken) as error:
        return _keep(False, f"The checkpoint was not copied to {VARIABLE}. {error}")
    return _keep(True, f"The checkpoint of {last.size:,} events was copied.")


def newest_copy_note() -> str:
    """Empty if there is none, or the destination is an address and cannot be read back."""
    try:
        folder = _folder()
        return max(folder.glob("log-*.checkpoint")).read_text("utf-8") if folder else ""
    except (OSError, ValueError):
        return ""


def newest_copy() -> TreeHead | None:
    try:
        return TreeHead.parse(newest_copy_note())
    except ValueError:
        return None


def _destination() -> str:
    return os.environ.get(VARIABLE, "").strip()


def _folder() -> Path | None:
    place = _destination()
    try:
        return Path(place).expanduser() if place and "://" not in place else None
    except RuntimeError as error:  # no such user's home
        raise OSError(error) from None


def _write(note: str, folder: Path, previous: TreeHead | None) -> None:
    head = TreeHead.parse(note)
    if previous == head:
        return
    if previous and previous.log >= head.log:
        # A rewritten log must not bury the copy that exposes it.
        check_extends(previous, head)
    folder.mkdir(parents=True, exist_ok=True)
    name = f"log-{head.log:04}-{head.size:012}"
    draft = folder / f".{name}.{os.getpid()}"
    draft.write_text(note, "utf-8")
    draft.replace(folder / f"{name}.checkpoint")


def _post(note: str) -> None:
    # The address may hold a secret, so it is kept out of every message.
    try:
        reply = httpx.post(
            _destination(),
            content=note.encode(),
            headers={"Content-Type": "text/plain; charset=utf-8"},
            timeout=10,
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise OSError(f"The request failed ({type(error).__name__}).") from None
    if not reply.is_success:
        raise OSError(f"It answered {reply.status_code}.")


def _keep(passed: bool, message: str) -> LogCheck:
    """Only a change is an event. If each copy were, there would always be something new to copy."""
    with transaction.atomic():
        was_failing = LogCheck.objects.filter(kind=LogCheck.Kind.COPY, passed=False).exists()
        if passed == was_failing:
            type = "audit.copy_resumed" if passed else "audit.copy_failed"
            record(type, actor=SCHEDULER, detail={"message": message})
        result = LogCheck(LogCheck.Kind.COPY, timezone.now(), passed, message)
        result.save()
    return result
