"""Send several prepared statements to PostgreSQL in one round trip, through libpq's pipeline.

This uses psycopg's low-level `pq` module. Its cursors cost the processor as much for each statement
as this does for eight, even in their own pipeline mode.
"""

import select
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from psycopg import Connection, abc, adapters, errors
from psycopg.adapt import AdaptersMap, PyFormat, Transformer
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn, PGresult

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class _Adapting:
    """psycopg's own adapters, which are compiled. Django puts slower ones on its connections."""

    connection: Connection
    adapters: AdaptersMap


@dataclass
class _Prepared:
    name: bytes
    transformer: abc.Transformer
    on_server: bool = False
    has_loaders: bool = False


class Statement:
    """With `$1` for its first value. The values are read at once, so they may change afterwards."""

    def __init__(
        self,
        connection: Connection,
        sql: str,
        values: Sequence[Any] = (),
        then: Callable[[Rows], None] | None = None,
    ) -> None:
        known = vars(connection).setdefault("secondkey_prepared", {})
        if sql not in known:
            transformer = Transformer(_Adapting(connection, adapters))
            known[sql] = _Prepared(b"secondkey_%d" % len(known), transformer)
        self.sql, self.then = sql, then
        self.prepared: _Prepared = known[sql]
        self.values = self.prepared.transformer.dump_sequence(values, [PyFormat.TEXT] * len(values))


def send(connection: Connection, statements: Sequence[Statement]) -> None:
    """They run in order, and none runs after one that fails."""
    try:
        results = _exchange(connection.pgconn, statements)
    except BaseException:
        # Replies may be left unread, and would be taken for the next statement's.
        connection.close()
        raise
    for result in results:
        if result.status == ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(result, encoding=connection.info.encoding)
    for statement, result in zip(statements, results, strict=True):
        if statement.then:
            statement.then(_rows(statement.prepared, result))


def _exchange(server: PGconn, statements: Sequence[Statement]) -> list[PGresult]:
    server.enter_pipeline_mode()
    preparing: dict[bytes, Statement] = {}
    for statement in statements:
        name = statement.prepared.name
        if not statement.prepared.on_server and name not in preparing:
            preparing[name] = statement
            server.send_prepare(name, statement.sql.encode())
        server.send_query_prepared(name, statement.values)
    server.pipeline_sync()
    while server.flush():
        _wait(server, select.POLLIN | select.POLLOUT)

    results = []
    for statement in statements:
        if preparing.pop(statement.prepared.name, None):
            outcome = _next_result(server)
            statement.prepared.on_server = outcome.status == ExecStatus.COMMAND_OK
            if outcome.status == ExecStatus.FATAL_ERROR:
                results.append(outcome)
        results.append(_next_result(server))
    while _next_result(server).status != ExecStatus.PIPELINE_SYNC:
        pass
    server.exit_pipeline_mode()
    return results


def _next_result(server: PGconn) -> PGresult:
    while server.is_busy():
        _wait(server, select.POLLIN)
    result = server.get_result()
    if result is None:
        raise errors.OperationalError("The database closed the connection.")
    if result.status != ExecStatus.PIPELINE_SYNC:
        # libpq ends each statement's results with None, and never waits for that.
        server.get_result()
    return result


def _wait(server: PGconn, events: int) -> None:
    poller = select.poll()
    poller.register(server.socket, events)
    poller.poll()
    server.consume_input()


def _rows(prepared: _Prepared, result: PGresult) -> Rows:
    if not result.ntuples:
        return []
    prepared.transformer.set_pgresult(result, set_loaders=not prepared.has_loaders)
    prepared.has_loaders = True
    return prepared.transformer.load_rows(0, result.ntuples, tuple)
