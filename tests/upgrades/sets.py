"""Finding the stored sets, and loading one as its version left it."""

import json
import subprocess
from pathlib import Path

import psycopg
from psycopg import sql

from console.stack import archive
from console.stack.binaries import program
from console.stack.folder import SECRET_FILES
from tests.harness.isolation import CHECKOUT

HERE = Path(__file__).parent
RELEASED = sorted(backup.parent.name for backup in HERE.glob("*/backup.zip"))
UNRELEASED = "unreleased"


def _has_every_migration(name):
    ours = {("approvals", path.stem) for path in CHECKOUT.glob("approvals/migrations/0*.py")}
    with archive.opened(HERE / name / "backup.zip") as (manifest, _):
        return ours <= set(map(tuple, manifest.migrations))


# Until this format has a set of its own, the tests store one.
NAMES = RELEASED if any(map(_has_every_migration, RELEASED)) else [*RELEASED, UNRELEASED]


def read(stored, name):
    return json.loads((stored / name).read_text("utf-8"))


def leave_as_that_version_did(stored, folder):
    with archive.opened(stored / "backup.zip") as (manifest, dump):
        load = [program("pg_restore"), "--no-owner", f"--dbname={folder.database_url}"]
        subprocess.run(load, stdin=dump, check=True)
    for variable, key in manifest.keys.items():
        folder.write(SECRET_FILES[variable], key)


def rows_by_table(folder):
    with psycopg.connect(folder.database_url) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        query = sql.SQL("SELECT to_jsonb(whole) FROM {} AS whole")
        return {
            table: [row for (row,) in database.execute(query.format(sql.Identifier(table)))]
            for (table,) in tables.fetchall()
        }
