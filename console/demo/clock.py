"""Lets the process that fills the demo act in the past, so that its history is a real one.

Secondkey reads two clocks, Django's and PostgreSQL's. Both are set back here, for this process
only. No row is changed afterwards, so the audit log verifies like any other.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from unittest import mock

from django.db import connection
from django.db.backends.signals import connection_created
from django.db.models import Max
from django.utils import timezone

from approvals.models import Event

_CREATE = """
    DROP SCHEMA IF EXISTS demo_clock CASCADE;
    CREATE SCHEMA demo_clock;
    CREATE TABLE demo_clock.setting AS SELECT interval '0' AS behind;
    CREATE FUNCTION demo_clock.clock_timestamp() RETURNS timestamptz LANGUAGE sql
        RETURN pg_catalog.clock_timestamp() - (SELECT behind FROM demo_clock.setting);
    CREATE FUNCTION demo_clock.statement_timestamp() RETURNS timestamptz LANGUAGE sql STABLE
        RETURN pg_catalog.statement_timestamp() - (SELECT behind FROM demo_clock.setting);
"""
# PostgreSQL's own functions come first unless the path names their schema.
_USE = "SET search_path = public, demo_clock, pg_catalog"
_DROP = "DROP SCHEMA demo_clock CASCADE; RESET search_path"


class Clock:
    """It runs at the usual speed, jumps only forwards, and never passes the real time."""

    def __init__(self, start: datetime) -> None:
        self.behind = datetime.now(UTC) - start

    def now(self, tz: tzinfo | None = UTC) -> datetime:
        return datetime.now(tz) - self.behind

    def skip(self, length: timedelta) -> None:
        self.behind = max(self.behind - max(length, timedelta()), timedelta())
        with connection.cursor() as cursor:
            # In seconds, since a day is not always 24 hours to PostgreSQL.
            behind = [self.behind.total_seconds()]
            cursor.execute("UPDATE demo_clock.setting SET behind = %s * interval '1s'", behind)

    def skip_to(self, moment: datetime) -> None:
        self.skip(moment - self.now())


@contextmanager
def set_back_to(start: datetime) -> Iterator[Clock]:
    """Never to before the last event, so a start that was cut short goes on from there."""
    clock = Clock(max(start, Event.objects.aggregate(last=Max("at"))["last"] or start))
    with connection.cursor() as cursor:
        cursor.execute(_CREATE)
    _use_it(connection)
    clock.skip(timedelta())
    connection_created.connect(_use_it)
    # Model fields hold `timezone.now` itself, so what is replaced is the class that it asks.
    set_back = type("datetime", (datetime,), {"now": staticmethod(clock.now)})
    try:
        with mock.patch.object(timezone, "datetime", set_back):
            yield clock
    finally:
        connection_created.disconnect(_use_it)
        # Ctrl-C can leave the connection in the middle of a statement.
        connection.close()
        with connection.cursor() as cursor:
            cursor.execute(_DROP)


def _use_it(connection: Any, **signal: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_USE)
