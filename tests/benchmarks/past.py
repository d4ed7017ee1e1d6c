"""A long history, made by copying the rows of one paid refund with other ids and dates."""

from contextlib import contextmanager

from psycopg import sql

from approvals.rollups.counting import COUNT_EVERYTHING

# Two years that ended 100 days ago, before every window that pages and limits look at.
LONG_AGO = (100, 730)
_AGO = "(interval '1 day' * (%(ended)s + %(lasted)s::float * n / %(count)s))"
_NEW = {
    "id": "'act_' || left(md5(n::text), 24)",
    "target": "'txn_past_' || n",
    "customer": "'cus_past_' || n / 10",
    "unique": "md5(n::text)",
}
COPIES = {
    "approvals_action": {
        "id": _NEW["id"],
        "target": _NEW["target"],
        "customer_id": _NEW["customer"],
        "key_digest": _NEW["unique"],
        "fingerprint": _NEW["unique"],
        "reference": "'rf_past_' || n",
        "amount": "100 + n %% 50000",
    },
    "approvals_actionpersonal": {"action_id": _NEW["id"]},
    "approvals_approval": {"action_id": _NEW["id"], "id": None},
    "approvals_attempt": {"action_id": _NEW["id"], "id": None},
    "approvals_event": {
        "id": None,
        "action_id": _NEW["id"],
        "target": _NEW["target"],
        "customer": _NEW["customer"],
    },
}


def add_history(database, action_id, count, days=LONG_AGO, copies=COPIES):
    """The copied events are not sealed, so this log would not verify. No page here checks it."""
    database.execute("SET session_replication_role = replica")
    database.execute(
        "INSERT INTO approvals_customer (id) SELECT 'cus_past_' || generate_series(0, %s / 10)",
        [count],
    )
    for table, replaced in copies.items():
        values = _values(database, table, replaced)
        owner = "id" if table == "approvals_action" else "action_id"
        with indexed_afterwards(database, table):
            database.execute(
                f"WITH copied AS MATERIALIZED (SELECT * FROM {table} WHERE {owner} = %(id)s)"
                f" INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())}"
                " FROM generate_series(%(count)s::int, 1, -1) AS n, copied",
                {"count": count, "id": action_id, "ended": days[0], "lasted": days[1]},
            )
    database.execute("VACUUM ANALYZE")


@contextmanager
def indexed_afterwards(database, table, only=None):
    """Building an index afterwards is several times as fast as keeping it up."""
    indexes = database.execute(
        "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s"
        " AND indexdef NOT LIKE 'CREATE UNIQUE%%'",
        [table],
    ).fetchall()
    for name, _ in indexes:
        database.execute(sql.SQL("DROP INDEX {}").format(sql.Identifier(name)))
    yield
    database.execute("SET maintenance_work_mem = '1GB'")
    for name, definition in indexes:
        if only is None or name in only:
            database.execute(definition)


def count_history(database):
    """No trigger saw the copies, so they are tallied as a migration would."""
    with database.transaction():
        database.execute(COUNT_EVERYTHING)
    database.execute("VACUUM approvals_tally")


def _values(database, table, replaced):
    columns = database.execute(
        "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s",
        [table],
    )
    values = {
        name: f'copied."{name}"' + (f" - {_AGO}" if kind.startswith("timestamp") else "")
        for name, kind in columns
    }
    return {f'"{name}"': value for name, value in (values | replaced).items() if value}
