from django.db import OperationalError, connection, transaction
from psycopg.errors import DeadlockDetected, LockNotAvailable


def empty_tables(statements=None):
    """Django's flush, for tables whose triggers refuse it.

    Only a superuser may switch triggers off, and this does so for one transaction. The lock waits
    for whatever a worker is in the middle of.
    """
    names = connection.introspection.django_table_names(only_existing=True)
    tables = [connection.ops.quote_name(name) for name in names]
    for attempts_left in reversed(range(100)):
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL session_replication_role = replica")
                cursor.execute("SET LOCAL lock_timeout = '300ms'")
                # Autovacuum gives way only to a wait that has lasted this long.
                cursor.execute("SET LOCAL deadlock_timeout = '100ms'")
                cursor.execute(f"LOCK TABLE {', '.join(tables)}")
                cursor.execute("; ".join(f"DELETE FROM {table}" for table in tables))
            return
        except OperationalError as error:
            if not (
                attempts_left and isinstance(error.__cause__, DeadlockDetected | LockNotAvailable)
            ):
                raise
