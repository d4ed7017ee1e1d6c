"""Keeps the tallies of Insights up to date, by counting each stale quarter-hour again."""

from django.db import connection, transaction

from approvals.models.trips import execute
from approvals.rollups.counting import (
    ADD_TALLIES,
    COUNT_EVERYTHING,
    EVER,
    IN_QUARTERS,
    in_every_span,
)

QUARTERS_AT_ONCE = 200

_LOCK = "hashtextextended('secondkey.tallies', 0)"
_TAKE_STALE = f"""
    WITH taken AS (
        DELETE FROM approvals_stalequarter WHERE quarter IN (
            SELECT DISTINCT quarter FROM approvals_stalequarter ORDER BY 1 LIMIT {QUARTERS_AT_ONCE}
        )
        RETURNING quarter
    )
    SELECT DISTINCT quarter FROM taken
"""
_KEPT = "SELECT start, series, queue, key, count, amount FROM approvals_tally WHERE span = 1"
_NEW_LESS_OLD = f"""
    {IN_QUARTERS} UNION ALL
    SELECT start, series, queue, key, -count, -amount FROM ({_KEPT}) AS kept WHERE start = ANY($1)
"""
_CORRECT = f"""
    WITH corrected AS (
        {ADD_TALLIES} {in_every_span(_NEW_LESS_OLD)}
        ON CONFLICT (span, start, series, queue, key) DO UPDATE
        SET count = kept.count + excluded.count, amount = kept.amount + excluded.amount
        RETURNING ctid, count
    )
    SELECT ctid::text FROM corrected WHERE count = 0
"""
_STALE = "start IN (SELECT quarter FROM approvals_stalequarter)"
_AS_THEY_SHOULD_BE = (
    f"SELECT * FROM ({EVER}) AS now WHERE NOT {_STALE} UNION ALL {_KEPT} AND {_STALE}"
)
_ANY_DIFFERENCE = f"""
    SELECT FROM ({in_every_span(_AS_THEY_SHOULD_BE)}) AS due
    FULL JOIN approvals_tally kept USING (span, start, series, queue, key)
    WHERE (due.count, due.amount) IS DISTINCT FROM (kept.count, kept.amount) LIMIT 1
"""


def update_tallies() -> None:
    """A change that commits meanwhile leaves a note of its own, so none is missed."""
    while _update_some() == QUARTERS_AT_ONCE:
        pass


def _update_some() -> int:
    with transaction.atomic():
        ((is_ours,),) = execute(f"SELECT pg_try_advisory_xact_lock({_LOCK})")
        quarters = [quarter for (quarter,) in execute(_TAKE_STALE)] if is_ours else []
        if quarters:
            do_not_compile()
            emptied = [place for (place,) in execute(_CORRECT, quarters)]
            execute("DELETE FROM approvals_tally WHERE ctid = ANY($1::text[]::tid[])", emptied)
        return len(quarters)


def do_not_compile() -> None:
    """PostgreSQL overrates these queries, and would take longer to compile than to answer them."""
    execute("SELECT set_config('jit', 'off', true)")


def tallies_agree() -> bool:
    """With the rows, all of which it reads."""
    with connection.cursor() as cursor:
        cursor.execute(_ANY_DIFFERENCE)
        return not cursor.rowcount


def count_tallies_again() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_xact_lock({_LOCK})")
        cursor.execute(COUNT_EVERYTHING)
