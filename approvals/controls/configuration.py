"""Put a configuration in force."""

import hashlib
from pathlib import Path

from django.db import transaction

from approvals.audit.record import record
from approvals.config.loading import MAX_FILE_BYTES, ConfigError, load
from approvals.config.resolved import Config
from approvals.config.stored import to_stored
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import recheck_all
from approvals.models import Action, ConfigVersion
from approvals.values.actors import Actor
from approvals.values.redaction import is_storable, mask


def read_file(path: str | Path) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(str(path), [("", f"cannot be read: {error.strerror}")]) from None
    except UnicodeDecodeError:
        raise ConfigError(str(path), [("", "is not UTF-8: save it with that encoding")]) from None


def check(text: str, file_name: str = "configuration") -> Config:
    """Load a configuration that is about to be stored for good. Its paths start from its folder."""
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        raise ConfigError(file_name, [("", f"is larger than {MAX_FILE_BYTES // 2**20} MB")])
    for number, line in enumerate(text.splitlines(), 1):
        if not is_storable(line):
            raise ConfigError(file_name, [(f"line {number}", "holds a NUL: save it as UTF-8")])
        if mask(line) != line:
            fix = "holds a secret or a card number: name an environment variable instead"
            raise ConfigError(file_name, [(f"line {number}", fix)])
    return load(text, file_name, folder=Path(file_name).absolute().parent)


def apply(text: str, *, by: Actor, file_name: str = "") -> ConfigVersion:
    """What is still waiting is held to the new version. An error leaves the old one in force."""
    config = check(text, file_name or "configuration")
    with transaction.atomic():
        locks.begin_exclusive_change()
        current = ConfigVersion.objects.order_by("number").last()
        if current and current.digest == _digest(text):
            return current
        applied = ConfigVersion.objects.create(
            number=current.number + 1 if current else 1,
            source=text,
            stored=to_stored(config),
            digest=_digest(text),
            file_name=Path(file_name).name,
            applied_by=by.name,
        )
        record(
            "config.applied",
            actor=by,
            detail={
                "version": applied.number,
                "digest": applied.digest,
                "file_name": applied.file_name,
                "source": text,
                "approver_limits": {
                    role: limits.model_dump() for role, limits in config.approver_limits.items()
                },
            },
        )
    recheck_all(Action.objects.all())
    return applied


def was_replaced(text: str) -> ConfigVersion | None:
    """The version in force, if this text was in force once and no longer is."""
    current = ConfigVersion.objects.order_by("number").last()
    if current is None or current.digest == _digest(text):
        return None
    return current if ConfigVersion.objects.filter(digest=_digest(text)).exists() else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
