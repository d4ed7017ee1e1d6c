from django.db import connection, transaction

_READ_SO_FAR = """
    SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
    WHERE relname IN ('approvals_action', 'approvals_event')
"""


def rows_read(job):
    """How many actions and events PostgreSQL looks at for it."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("ANALYZE approvals_action, approvals_event")
        [before] = cursor.execute(_READ_SO_FAR).fetchone()
        job()
        return cursor.execute(_READ_SO_FAR).fetchone()[0] - before
