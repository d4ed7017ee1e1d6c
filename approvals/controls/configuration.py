"""Put a configuration in force."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from django.db import transaction

from approvals.audit.record import record
from approvals.config.definitions import Change, changes_between, is_same, pinned_as_of, pins_of
from approvals.config.loading import MAX_FILE_BYTES, ConfigError, load
from approvals.config.resolved import Config
from approvals.config.stored import to_stored
from approvals.controls.console_changes import overtake, refuse_undoing
from approvals.lifecycle import locks, pins
from approvals.lifecycle.enforcement import recheck_all
from approvals.lifecycle.locks import InForce
from approvals.models import Action, ConfigVersion, Drift
from approvals.models.proposals import ConfigProposal
from approvals.values.actors import Actor
from approvals.values.errors import Conflict
from approvals.values.redaction import is_storable, mask, storable_text


class NotAccepted(Conflict):
    """An upstream now defines something otherwise than it was pinned."""

    def __init__(self, changes: list[Change]) -> None:
        names = ", ".join(change.tool for change in changes)
        super().__init__(
            "tool_changed",
            f"The upstream's definition has changed for {names}. Nothing was applied.",
        )
        self.changes = changes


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
    check_storable(text, file_name)
    return load(text, file_name, folder=folder_of(file_name))


def check_storable(text: str, file_name: str) -> None:
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        raise ConfigError(file_name, [("", f"is larger than {MAX_FILE_BYTES // 2**20} MB")])
    for number, line in enumerate(text.splitlines(), 1):
        if not is_storable(line):
            raise ConfigError(file_name, [(f"line {number}", "holds a NUL: save it as UTF-8")])
        if mask(line) != line:
            fix = "holds a secret or a card number: name an environment variable instead"
            raise ConfigError(file_name, [(f"line {number}", fix)])


def folder_of(file_name: str) -> Path:
    return Path(file_name).absolute().parent


def apply(
    text: str, *, by: Actor, file_name: str = "", accept_changes: bool = False
) -> ConfigVersion:
    """What is still waiting is held to the new version. An error leaves the old one in force."""
    config = check(text, file_name or "configuration")
    return put_in_force(config, text, by=by, file_name=file_name, accepts=lambda _: accept_changes)


def put_in_force(
    config: Config,
    text: str,
    *,
    by: Actor,
    file_name: str,
    accepts: Callable[[list[Change]], bool],
    undo_console_changes: bool = False,
) -> ConfigVersion:
    """`config` is what `check` gave for the text. `accepts` is asked of changed definitions."""
    with transaction.atomic():
        in_force = locks.begin_exclusive_change()
        if not undo_console_changes:
            refuse_undoing(text, file_name)
        changes = list(changes_between(in_force.config, config))
        if changes and not accepts(changes):
            raise NotAccepted(changes)
        _end_withholding(config, in_force, by)
        current = _newest()
        if current and current.digest == _digest(config, text, file_name):
            return current
        applied = add_version(config, text, in_force, by=by, file_name=file_name)
    recheck_all(Action.objects.all())
    return applied


def add_version(
    config: Config,
    text: str,
    in_force: InForce,
    *,
    by: Actor,
    file_name: str,
    proposed_by: str = "",
) -> ConfigVersion:
    """Under the caller's exclusive lock. Once that is let go, what waits must be checked again."""
    number = in_force.config.number + 1
    applied = ConfigVersion.objects.create(
        number=number,
        source=text,
        stored=to_stored(pinned_as_of(config, in_force.config, number)),
        digest=_digest(config, text, file_name),
        file_name=Path(file_name).name,
        folder=storable_text(str(folder_of(file_name or "configuration"))),
        proposed_by=proposed_by,
        applied_by=by.name,
        applied_at=in_force.now,
    )
    _record(applied, config, pins_of(config), list(changes_between(in_force.config, config)), by)
    overtake(ConfigProposal.objects.all(), f"Version {number} came into force first.", by=by)
    return applied


def _digest(config: Config, text: str, file_name: str) -> str:
    """With upstreams, one text can mean several things."""
    pinned, folder = pins_of(config), str(folder_of(file_name or "configuration"))
    whole = text + (json.dumps([folder, pinned]) if pinned else "")
    return hashlib.sha256(whole.encode()).hexdigest()


def is_in_force(text: str) -> bool:
    current = _newest()
    return current is not None and current.source == text


def was_replaced(text: str) -> ConfigVersion | None:
    """The version in force, if this text was in force once and no longer is."""
    if is_in_force(text) or not is_storable(text):
        return None
    return _newest() if ConfigVersion.objects.filter(source=text).exists() else None


def _newest() -> ConfigVersion | None:
    return ConfigVersion.objects.defer("stored").order_by("number").last()


def _end_withholding(config: Config, in_force: InForce, by: Actor) -> None:
    """Every upstream has just been asked, so nothing differs from the new configuration."""
    for row in Drift.objects.all():
        before, after = in_force.config.tools[row.tool].operation, config.tools.get(row.tool)
        if before and after and is_same(before, after.operation):
            pins.restore(row, in_force, by=by)
        else:
            pins.release(row, in_force)


def _record(
    applied: ConfigVersion, config: Config, pinned: dict[str, str], changes: list[Change], by: Actor
) -> None:
    limits = {role: limits.model_dump() for role, limits in config.approver_limits.items()}
    confined = {queue: list(teams) for queue, teams in config.confined.items()}
    record(
        "config.applied",
        actor=by,
        detail={
            "version": applied.number,
            "digest": applied.digest,
            "file_name": applied.file_name,
            "source": applied.source,
            "approver_limits": limits,
            **({"confined": confined} if confined else {}),
            **({"proposed_by": applied.proposed_by} if applied.proposed_by else {}),
            **({"pins": pinned} if pinned else {}),
        },
    )
    for change in changes:
        detail = pins.detail_of(change) | {"version": applied.number}
        record("tool.change_accepted", actor=by, tool=change.tool, detail=detail)
