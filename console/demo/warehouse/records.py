"""The warehouse's database: JSON records by kind and id, in SQLite."""

import json
import sqlite3
from typing import Any

Record = dict[str, Any]

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS records (kind TEXT, id TEXT, body TEXT, PRIMARY KEY (kind, id));
"""


class Records:
    def __init__(self, file: str) -> None:
        self._db = sqlite3.connect(file, timeout=30, isolation_level=None)
        self._db.executescript(_SCHEMA)

    def get(self, kind: str, id: str) -> Record | None:
        found = self._db.execute("SELECT body FROM records WHERE kind = ? AND id = ?", (kind, id))
        return next((json.loads(body) for (body,) in found.fetchall()), None)

    def put(self, kind: str, id: str, record: Record) -> Record:
        self._db.execute("REPLACE INTO records VALUES (?, ?, ?)", (kind, id, json.dumps(record)))
        return record

    def close(self) -> None:
        self._db.close()
