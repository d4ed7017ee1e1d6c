"""The office's own database. Amounts are ISO 4217 minor units; times are ISO 8601 in UTC."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

Row = dict[str, Any]

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS payments (
    id TEXT PRIMARY KEY, customer TEXT, amount INTEGER, currency TEXT, created_at TEXT,
    description TEXT DEFAULT '', method TEXT DEFAULT 'Visa 4242', tag TEXT DEFAULT '',
    fee INTEGER DEFAULT 0, payout_id TEXT,
    -- How the pretend bank answers a refund: succeeded, submitted or silent.
    bank TEXT DEFAULT 'succeeded');
CREATE TABLE IF NOT EXISTS refunds (
    id TEXT PRIMARY KEY, action_id TEXT, payment TEXT, amount INTEGER, currency TEXT,
    status TEXT, created_at TEXT);
CREATE TABLE IF NOT EXISTS chargebacks (
    id TEXT PRIMARY KEY, payment TEXT, amount INTEGER, currency TEXT, reason TEXT, created_at TEXT,
    respond_by TEXT, status TEXT DEFAULT 'needs_response', evidence TEXT DEFAULT '{}');
CREATE TABLE IF NOT EXISTS opportunities (
    id TEXT PRIMARY KEY, name TEXT, stage TEXT, amount INTEGER, currency TEXT, contact TEXT,
    created_at TEXT);
CREATE TABLE IF NOT EXISTS notes (
    id TEXT PRIMARY KEY, opportunity TEXT, text TEXT, created_at TEXT);
CREATE TABLE IF NOT EXISTS messages (id TEXT PRIMARY KEY, channel TEXT, text TEXT, created_at TEXT);
-- What each action was answered. This table is what makes a write happen only once.
CREATE TABLE IF NOT EXISTS outcomes (id TEXT PRIMARY KEY, reply TEXT, created_at TEXT);
CREATE INDEX IF NOT EXISTS payments_by_customer ON payments (customer);
CREATE INDEX IF NOT EXISTS refunds_by_payment ON refunds (payment);
CREATE INDEX IF NOT EXISTS chargebacks_by_payment ON chargebacks (payment);
CREATE VIEW IF NOT EXISTS entries AS
    SELECT id, 'payment' AS type, amount, currency, created_at, id AS payment, payout_id
    FROM payments
    UNION ALL SELECT id, 'refund', -amount, currency, created_at, payment, NULL
    FROM refunds WHERE status != 'failed'
    UNION ALL SELECT id, 'chargeback', -amount, currency, created_at, payment, NULL
    FROM chargebacks WHERE status != 'won';
"""


def stamp(at: datetime) -> str:
    return at.astimezone(UTC).isoformat(timespec="seconds")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(6)}"


class Ledger:
    """Table and column names come from this package's code. Values are always parameters."""

    def __init__(self, file: str) -> None:
        self._lock = threading.RLock()
        self._db = sqlite3.connect(file, timeout=30, isolation_level=None, check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def rows(self, sql: str, *values: Any) -> list[Row]:
        with self._lock:
            return [dict(row) for row in self._db.execute(sql, values)]

    def get(self, table: str, id: str) -> Row | None:
        return next(iter(self.rows(f"SELECT * FROM {table} WHERE id = ?", id)), None)

    def add(self, table: str, id: str, **columns: Any) -> str:
        row = {"id": id, "created_at": stamp(datetime.now(UTC)), **columns}
        marks = ", ".join("?" * len(row))
        self.rows(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())
        return id

    def change(self, table: str, id: str, **columns: Any) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.rows(f"UPDATE {table} SET {changes} WHERE id = ?", *columns.values(), id)

    def close(self) -> None:
        with self._lock:
            self._db.close()
