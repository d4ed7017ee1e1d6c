"""Small logs to test on, and the means to tamper with them."""

import base64
import secrets

from django.db import connection, transaction

from approvals.actors import Actor
from approvals.audit.record import record


def write_events(count, **labels):
    return [
        record(
            "test.happened",
            actor=Actor("person", "sample"),
            detail={"number": number},
            personal={"note": f"Private note {number}"},
            **labels,
        )
        for number in range(count)
    ]


def as_superuser(sql, *parameters):
    """Run SQL with every trigger switched off."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(sql, parameters)


def new_seed():
    return base64.b64encode(secrets.token_bytes(32)).decode()
