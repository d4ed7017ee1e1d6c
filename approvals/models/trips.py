"""Transactions that go to PostgreSQL as seldom as they can.

Inside `few_trips`, a statement is only queued. The queue is sent when a result is needed, before
any query of the ORM's, and with the commit. So statements run in the order they were written, and
only an error comes later than it would. Outside it, each statement is sent at once.
"""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from psycopg.pq import TransactionStatus

from approvals.models import pipeline
from approvals.models.pipeline import Rows, Statement

Answer = TypeVar("Answer")


class Trips:
    def __init__(self) -> None:
        self.database: Any = connections[DEFAULT_DB_ALIAS]
        self.queued: list[Statement] = []
        # Event ids that were drawn since the last lock. `audit.serials` fills and uses them.
        self.serials: list[int] = []
        # The reads since the last statement of any other kind, which may have written or locked.
        self.recent_reads: dict[Hashable, Any] = {}
        self._is_sending = False

    def add(self, sql: str, values: Sequence[Any], then: Callable[[Rows], None] | None) -> None:
        self.recent_reads = {}
        if self.database.connection is None:
            self.database.ensure_connection()
        with self.database.wrap_database_errors:
            self.queued.append(Statement(self.database.connection, sql, values, then))

    def send(self) -> None:
        statements, self.queued = self.queued, []
        if not statements:
            return
        if self._is_watched:
            self._send_by_cursor(statements)
        else:
            self._exchange(statements)

    @property
    def _is_watched(self) -> bool:
        others = [
            each for each in self.database.execute_wrappers if each != self.before_other_queries
        ]
        return bool(others or self.database.queries_logged or self.database.needs_rollback)

    def _send_by_cursor(self, statements: list[Statement]) -> None:
        """So that what counts queries sees the trip, and Django refuses a broken transaction."""
        self._is_sending = True
        try:
            with self.database.execute_wrapper(lambda *_: self._exchange(statements)):
                self.database.cursor().execute(";\n".join(each.sql for each in statements))
        finally:
            self._is_sending = False

    def _exchange(self, statements: list[Statement]) -> None:
        connection = self.database.connection
        with self.database.wrap_database_errors:
            is_idle = connection.pgconn.transaction_status == TransactionStatus.IDLE
            begin = [Statement(connection, "BEGIN")] * (is_idle and not connection.autocommit)
            pipeline.send(connection, begin + statements)

    def before_other_queries(self, execute: Callable[..., Any], *arguments: Any) -> Any:
        if not self._is_sending:
            self.send()
            # That query may take a lock.
            self.serials.clear()
            self.recent_reads = {}
        return execute(*arguments)


class _Open(threading.local):
    trips: Trips | None = None


_open = _Open()


@contextmanager
def few_trips() -> Iterator[None]:
    """Like `transaction.atomic`."""
    if _open.trips:
        # Its savepoint is a query of the ORM's, so the queue is sent before and after.
        with transaction.atomic():
            yield
        return
    trips = Trips()
    is_outermost = not trips.database.in_atomic_block
    with transaction.atomic(), trips.database.execute_wrapper(trips.before_other_queries):
        _open.trips = trips
        try:
            yield
            if not transaction.get_rollback():
                if is_outermost:
                    # Django's own commit then finds nothing left to do.
                    trips.add("COMMIT", (), None)
                trips.send()
        finally:
            _open.trips = None


@contextmanager
def one_trip() -> Iterator[None]:
    """For a few reads outside a transaction. They are sent together, at the end at the latest."""
    if _open.trips:
        yield
        return
    trips = _open.trips = Trips()
    try:
        yield
        trips.send()
    finally:
        _open.trips = None


def open_trips() -> Trips | None:
    return _open.trips


def queue(sql: str, *values: Any, then: Callable[[Rows], None] | None = None) -> None:
    """`then` is given the statement's rows, once it has run."""
    trips = _open.trips or Trips()
    trips.add(sql, values, then)
    if trips is not _open.trips:
        trips.send()


def read_once(key: Hashable, ask: Callable[[], Answer]) -> Answer:
    """What `ask` gave last time, if this transaction has only made such reads since.

    To ask again could show only what others did meanwhile, and with no new lock they could as
    well do it just afterwards. So a caller can queue early what other code will ask for.
    """
    if not (trips := _open.trips):
        return ask()
    reads = trips.recent_reads
    if key not in reads:
        reads[key] = ask()
        trips.recent_reads = reads
    return cast(Answer, reads[key])


def send_queued() -> None:
    if _open.trips:
        _open.trips.send()


def execute(sql: str, *values: Any) -> Rows:
    rows: Rows = []
    queue(sql, *values, then=rows.extend)
    send_queued()
    return rows
