from datetime import datetime, timedelta

from django.db import connection

# An hourly job does its full run once the last is this old. Any later, and it would slip an hour.
FULL_RUN_AFTER = timedelta(hours=23, minutes=30)


def database_now() -> datetime:
    """The one clock that every machine shares. Leases and deadlines are measured on it."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now
