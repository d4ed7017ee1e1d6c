from django.db import connection, transaction

_READ_SO_FAR = """
    SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
    WHERE relname IN ('approvals_action', 'approvals_event')
"""
_RETURNED_SO_FAR = """
    SELECT relname, pg_stat_get_xact_tuples_returned(oid) FROM pg_class
    WHERE relkind IN ('r', 'i') AND relnamespace = current_schema()::regnamespace
"""


def rows_read(job):
    """How many actions and events PostgreSQL looks at for it."""
    tables = connection.introspection.django_table_names(only_existing=True)
    with transaction.atomic(), connection.cursor() as cursor:
        # All of them, since an earlier test may have left the planner believing that one is empty.
        cursor.execute(f"ANALYZE {', '.join(tables)}")
        [before] = cursor.execute(_READ_SO_FAR).fetchone()
        job()
        return cursor.execute(_READ_SO_FAR).fetchone()[0] - before


def most_read(job):
    """The most rows that it takes from any one table, or entries from any one index."""
    with connection.cursor() as cursor:
        # Indexes still hold entries for the rows of earlier tests, and those would be counted.
        cursor.execute("VACUUM (ANALYZE, INDEX_CLEANUP ON)")
    with transaction.atomic(), connection.cursor() as cursor:
        before = dict(cursor.execute(_RETURNED_SO_FAR).fetchall())
        job()
        return max(count - before[name] for name, count in cursor.execute(_RETURNED_SO_FAR))
