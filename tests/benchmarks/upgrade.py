"""How long `secondkey migrate` takes on a format 1 database with a long history."""

import os
import subprocess
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import psycopg

from console.stack import archive
from console.stack.binaries import program
from console.stack.folder import SECRET_FILES
from console.stack.supervisor import secondkey
from tests.benchmarks.past import add_history, indexed_afterwards

BACKUP = Path(__file__).resolve().parents[1] / "upgrades" / "format-1" / "backup.zip"
SLOWEST_SHOWN = 5
# No migration writes to the log, so its other indexes would only make the set-up slow.
READ_BY_MIGRATIONS = ("event_by_type", "event_by_action_id")

_PAID_REFUND = """
    SELECT id FROM approvals_action WHERE tool = 'refund_payment' AND state = 'succeeded'
    ORDER BY created_at LIMIT 1
"""
# An agent reads before it asks, and a migration parses every such call. The stored database has
# none to copy, so these are made from another event, with the fields that the migration reads.
_ADD_READS = """
    WITH model AS MATERIALIZED (
        SELECT *, jsonb_set(canonical::jsonb, '{detail}', '{"outcome": "ok"}')::text AS of_a_read
        FROM approvals_event WHERE type = 'action.staged' ORDER BY id LIMIT 1
    ), reads AS (
        INSERT INTO approvals_event
            (canonical, at, type, actor_kind, actor, agent, tool, action_id, target, customer)
        SELECT of_a_read, at - interval '1 minute' * n, 'call.read', actor_kind, actor, agent,
            'lookup_transaction', '', 'txn_past_' || n, 'cus_past_' || n / 10
        FROM model, generate_series(1, %s) AS n
        RETURNING id, target, customer
    )
    INSERT INTO approvals_eventpersonal (event_id, salt, canonical)
    SELECT id, md5(target), jsonb_build_object(
        'arguments', jsonb_build_object('transaction_id', target),
        'result', jsonb_build_object(
            'transaction_id', target, 'customer', customer, 'amount', 10000, 'currency', 'USD',
            'status', 'succeeded', 'refunded', 0, 'description', 'Six jars of honey'
        )
    )::text
    FROM reads
"""


def measure(install):
    url, past = install.new_database("format_1"), install.options.past
    with archive.opened(BACKUP) as (manifest, dump):
        load = [program("pg_restore"), "--no-owner", f"--dbname={url}"]
        subprocess.run(load, stdin=dump, check=True)
    with psycopg.connect(url, autocommit=True) as database:
        with (
            _few_checkpoints(database),
            indexed_afterwards(database, "approvals_event", only=READ_BY_MIGRATIONS),
        ):
            database.execute("SET session_replication_role = replica")
            database.execute(_ADD_READS, [past])
            add_history(database, _one(database, _PAID_REFUND), past)
        events = _one(database, "SELECT count(*) FROM approvals_event")
        size = _one(database, "SELECT pg_size_pretty(pg_database_size(current_database()))")
        began = _one(database, "SELECT clock_timestamp()")

        keys = {name: manifest.keys[name] for name in SECRET_FILES if name in manifest.keys}
        environment = {**os.environ, **keys, "DATABASE_URL": url}
        start = time.perf_counter()
        subprocess.run(secondkey("migrate"), env=environment, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start

        applied = database.execute(
            "SELECT app || '.' || name, applied FROM django_migrations WHERE applied > %s"
            " ORDER BY id",
            [began],
        ).fetchall()
    history = f"{past:,} actions and {events:,} events in {size}"
    yield f"Migration from format 1, {history}: {seconds:.1f} s"
    applied[0] = (f"start-up and {applied[0][0]}", applied[0][1])
    steps = [(at - before, name) for (_, before), (name, at) in pairwise([("", began), *applied])]
    for took, name in sorted(steps, reverse=True)[:SLOWEST_SHOWN]:
        yield f"  {name}: {took.total_seconds():.1f} s"


@contextmanager
def _few_checkpoints(database):
    """After a checkpoint, each page that changes is logged whole again."""
    settings = {"max_wal_size": "16GB", "checkpoint_timeout": "1h"}
    for name, value in settings.items():
        database.execute(f"ALTER SYSTEM SET {name} = '{value}'")
    database.execute("SELECT pg_reload_conf()")
    yield
    for name in settings:
        database.execute(f"ALTER SYSTEM RESET {name}")
    database.execute("SELECT pg_reload_conf()")
    database.execute("CHECKPOINT")


def _one(database, query):
    return database.execute(query).fetchone()[0]
