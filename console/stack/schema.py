"""Bringing the database's tables up to this version."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from console.stack.errors import StackError

SCHEMA_LOCK = 0x5EC0_4D1E
UNFINISHED_RESTORE = "secondkey_unfinished_restore"


def prepare(*, upgrade: bool) -> None:
    """Create the tables in an empty database. Change existing ones only if told to `upgrade`."""
    with _alone():
        if UNFINISHED_RESTORE in connection.introspection.table_names():
            raise StackError("A restore did not finish. Run `secondkey restore` again.")
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if executor.loader.applied_migrations and not upgrade:
                raise StackError(
                    "The database was set up by an earlier version. "
                    "Take a backup, then run `secondkey migrate`."
                )
            migrate()
    connection.close()


def check_signing_key() -> None:
    """Events written under a key that this machine made up would never verify."""
    from approvals.audit.sealing import check_key  # needs Django, which is set up after this loads

    if os.environ.get("DATABASE_URL") and not os.environ.get("SECONDKEY_SIGNING_KEY"):
        check_key()
        connection.close()


def migrate() -> None:
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def restoring() -> Iterator[None]:
    """Keep every other command off an empty database until the block has run to its end."""
    with _alone() as guard:
        tables = connection.introspection.table_names()
        if tables and UNFINISHED_RESTORE not in tables:
            raise StackError(
                "This database is in use, and a restore overwrites nothing. Set SECONDKEY_DATA_DIR "
                "to a new folder, or DATABASE_URL to an empty database."
            )
        guard.execute(f"CREATE TABLE IF NOT EXISTS {UNFINISHED_RESTORE} ()")
        yield
        guard.execute(f"DROP TABLE {UNFINISHED_RESTORE}")


def disconnect() -> None:
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]


@contextmanager
def _alone() -> Iterator[psycopg.Connection]:
    """Several nodes may start at the same moment."""
    try:
        # Not from the pool, which would wait out its timeout and hide the cause.
        guard = psycopg.connect(**connection.get_connection_params(), autocommit=True)
    except psycopg.Error as error:
        raise StackError(f"Cannot reach PostgreSQL. Check DATABASE_URL.\n{error}") from error
    with guard:
        guard.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        yield guard
