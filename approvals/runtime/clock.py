from datetime import datetime

from django.db import connection


def database_now() -> datetime:
    """The one clock that every machine shares. Leases and deadlines are measured on it."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now
