"""Small logs to test on, and the means to tamper with them."""

import base64
import secrets
from io import BytesIO

from django.db import connection, transaction

from approvals.audit.exports.writing import ExportRequest, export
from approvals.audit.filters import Filters
from approvals.audit.keys import own_key
from approvals.audit.record import record
from approvals.audit.verify import verify_bundle
from approvals.values.actors import SHELL, Actor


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


def exported(format, *, kind="events", time_zone="UTC", earlier="", **filters):
    request = ExportRequest(
        kind=kind,
        format=format,
        filters=Filters(**filters),
        time_zone=time_zone,
        earlier_checkpoint=earlier,
    )
    file = BytesIO()
    export(file, request, by=SHELL)
    file.seek(0)
    return file


def verdict_on(bundle, key=None, since=""):
    return verify_bundle(bundle, [key or own_key().public], since)
