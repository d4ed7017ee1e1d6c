"""Reading much of the log: from one moment, and a piece at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from django.db import connection, transaction

# Rows fetched at a time. An event can hold tens of kilobytes.
CHUNK = 1000

Item = TypeVar("Item")


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the database as it was at the first, and blocks no writer."""
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost:
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def batches(items: Iterable[Item], size: int = CHUNK) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
