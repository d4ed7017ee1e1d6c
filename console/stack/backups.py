"""Taking a backup, and bringing one back without paying anything twice."""

import os
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from approvals.audit.logs import begin_new_log
from approvals.audit.record import record
from approvals.controls import pauses
from approvals.controls.restoring import return_doubtful_to_people
from approvals.models.controls import Pause
from approvals.runtime.clock import database_now
from approvals.values.actors import SHELL
from console.stack import archive, schema
from console.stack.errors import StackError
from console.stack.folder import SECRET_FILES, DataFolder


def back_up(path: Path, *, with_keys: bool) -> archive.Manifest:
    folder = DataFolder.from_environment()
    stored = [name for name in SECRET_FILES if with_keys and not os.environ.get(name)]
    manifest = archive.Manifest.model_validate(
        {
            "taken_at": database_now(),
            "migrations": list(MigrationLoader(connection).applied_migrations),
            "secret_key_fingerprint": archive.fingerprint(settings.SECRET_KEY),
            "keys": {name: folder.secret(name) for name in stored},
        }
    )
    # First, so that no copy of the data is made without a trace.
    record("backup.started", actor=SHELL, detail={"file": path.name, "keys": stored})
    archive.write(path, manifest)
    return manifest


def restore(path: Path, *, outside_checkpoint: str) -> archive.Manifest:
    with archive.opened(path) as (manifest, dump), schema.restoring():
        _check_version(manifest)
        _adopt_keys(manifest)
        archive.load(dump)
        schema.migrate()
        reason = f"Restored from a backup taken at {manifest.taken_at:%Y-%m-%d %H:%M} UTC."
        start_afresh(reason, outside_checkpoint=outside_checkpoint)
    return manifest


def start_afresh(reason: str, *, outside_checkpoint: str) -> None:
    """The database has gone back in time, while providers and the old log have not."""
    begin_new_log(by=SHELL, reason=reason, outside_checkpoint=outside_checkpoint)
    pauses.pause(Pause.Scope.ALL, by=SHELL, reason=reason)
    return_doubtful_to_people()


def _check_version(manifest: archive.Manifest) -> None:
    if not set(manifest.migrations) <= set(MigrationLoader(None).disk_migrations):
        raise StackError("This backup is from a later version of Secondkey. Upgrade first.")


def _adopt_keys(manifest: archive.Manifest) -> None:
    folder = DataFolder.from_environment()
    keys: dict[str, str] = {k: v for k, v in manifest.keys.items() if not os.environ.get(k)}
    secret_key = keys.get("SECONDKEY_SECRET_KEY", settings.SECRET_KEY)
    if archive.fingerprint(secret_key) != manifest.secret_key_fingerprint:
        raise StackError(
            "Set SECONDKEY_SECRET_KEY to the key of the install that made this backup. Action ids "
            "come from it, so with another key an agent's retry could be paid a second time."
        )
    for variable, key in keys.items():
        folder.create()
        folder.write(SECRET_FILES[variable], key)
        setattr(settings, variable.removeprefix("SECONDKEY_"), key)
