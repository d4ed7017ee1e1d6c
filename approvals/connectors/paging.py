"""The `limit` and `cursor` of a read that returns rows."""

import re

from approvals.connectors.protocol import Call, Refused

DEFAULT_ROWS = 5


def bad_cursor() -> Refused:
    return Refused("bad_cursor", "Pass next_cursor as it was given, or leave cursor out.")


def rows_asked(call: Call) -> tuple[int, int]:
    """How many rows to skip and how many to give, where the cursor counts rows."""
    cursor = call.arguments.get("cursor", "0")
    if not re.fullmatch("[0-9]{1,9}", cursor):
        raise bad_cursor()
    return int(cursor), call.arguments.get("limit", DEFAULT_ROWS)
