"""Bringing the database's tables up to this version."""

import sys

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from console.stack.errors import StackError

MIGRATION_LOCK = 0x5EC0_4D1E


def connect() -> psycopg.Connection:
    """A connection outside the pool, which would wait out its timeout and hide the cause."""
    try:
        return psycopg.connect(**connection.get_connection_params(), autocommit=True)
    except psycopg.OperationalError as error:
        raise StackError(f"Cannot reach PostgreSQL. Check DATABASE_URL.\n{error}") from error


def prepare(*, upgrade: bool) -> None:
    """Create the tables in an empty database. Change existing ones only if told to `upgrade`."""
    with connect() as guard:
        # Several nodes may start at the same moment.
        guard.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if executor.loader.applied_migrations and not upgrade:
                raise StackError(
                    "The database was set up by an earlier version. "
                    "Take a backup, then run `secondkey migrate`."
                )
            if sys.stderr.isatty():
                print("Preparing the database...", file=sys.stderr)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    connection.close()
