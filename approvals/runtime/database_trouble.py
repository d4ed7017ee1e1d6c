"""Why the database takes no writes, in words that follow "The database"."""

import os
import shutil
from contextlib import suppress

from django.conf import settings
from django.db import Error, InterfaceError, OperationalError, connection, transaction
from psycopg.errors import ConfigurationLimitExceeded

SILENT = "is not answering"
DISK_FULL = "is out of disk space"
READ_ONLY = "is read-only"

# By SQLSTATE, or by its class, which is the first two characters.
_TROUBLES = {
    "53100": DISK_FULL,
    "25006": READ_ONLY,
    "53200": "is out of memory",
    "53300": "has too many connections",
    "58": "cannot read or write its files",
    **dict.fromkeys(("40", "55P03", "57014"), "is too busy"),
    **dict.fromkeys(("08", "57"), SILENT),
}
# PostgreSQL stops when there is no room for another file of its write-ahead log.
_LOG_FILE_BYTES = 16 * 2**20


def trouble_behind(error: BaseException | None) -> str:
    """Nothing, if the error is not the database's fault."""
    if not isinstance(error, Error):
        return ""
    code = getattr(error.__cause__, "sqlstate", None) or ""
    if known := _TROUBLES.get(code) or _TROUBLES.get(code[:2]):
        return known
    if not isinstance(error, OperationalError | InterfaceError):
        return ""
    if code:
        return f"could not finish the request (SQLSTATE {code})"
    return DISK_FULL if _private_disk_is_full() else SILENT


def probe() -> str:
    """Nothing, if the database takes writes now."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SHOW transaction_read_only")
            if cursor.fetchone() == ("on",):
                return READ_ONLY
        _take_new_disk_space()
    except Error as error:
        # A limit on temporary files says nothing about the disk.
        if not isinstance(error.__cause__, ConfigurationLimitExceeded):
            return trouble_behind(error) or SILENT
    return ""


def _take_new_disk_space() -> None:
    """Makes the server write a small temporary file. A row may fit in space that it already has."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '64kB'")
        cursor.execute("SELECT count(*) FROM generate_series(1, 5000)")


def _private_disk_is_full() -> bool:
    """A server that has stopped cannot say why, but the private one's disk is ours to look at."""
    if not os.environ.get("DATABASE_URL"):
        with suppress(OSError):
            return shutil.disk_usage(settings.DATA_DIR).free < _LOG_FILE_BYTES
    return False
