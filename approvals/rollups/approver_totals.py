"""What people have approved to be paid out in a day, without reading each approval.

A block that lies wholly in the day is read from its totals, and one at either end from its
approvals. One statement reads both, so it is exact however late the totals were merged.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from django.db import connection, transaction

from approvals.models import Approval
from approvals.models.approver_totals import ADD_TOTALS, BLOCK, pays_out, shares
from approvals.models.trips import execute

_LOCK = "hashtextextended('secondkey.approver_totals', 0)"
_NO_LAST_ID = 2**63 - 1
_SINCE = "coalesce($2::timestamptz, statement_timestamp()) - make_interval(secs => $4)"
# `OFFSET 0` keeps the planner to an index for each person, block and action.
_PAID_OUT = f"""
    WITH total AS MATERIALIZED (
        SELECT person, currency, block, amount,
            bool_or(earliest <= {_SINCE} OR block = $3::bigint / {BLOCK})
                OVER (PARTITION BY person, block) AS at_an_end
        FROM unnest($1::bigint[]) AS person, LATERAL (
            SELECT currency, block, earliest, amount FROM approvals_approvertotal
            WHERE person_id = person AND latest > {_SINCE} OFFSET 0
        ) AS lately
        WHERE block <= $3 / {BLOCK}
    )
    SELECT person, currency, sum(amount) FROM (
        SELECT person, currency, amount FROM total WHERE NOT at_an_end
        UNION ALL
        SELECT person, action.currency, action.amount
        FROM (SELECT DISTINCT person, block FROM total WHERE at_an_end) AS edge, LATERAL (
            SELECT action_id, person_id, on_behalf_of_id, given_at, voided_at
            FROM approvals_approval
            WHERE id BETWEEN block * {BLOCK} AND least(block * {BLOCK} + {BLOCK - 1}, $3) OFFSET 0
        ) AS approval, LATERAL (
            SELECT state, incoming, currency, amount FROM approvals_action
            WHERE id = action_id AND person IN (person_id, on_behalf_of_id)
                AND given_at > {_SINCE} AND voided_at IS NULL OFFSET 0
        ) AS action
        WHERE action.amount > 0 AND {pays_out("action")}
    ) AS part GROUP BY 1, 2
"""
_COLUMNS = "person_id, currency, block, earliest, latest, amount, merged"
_FROM_THE_ROWS = shares("given", "action", "approvals_approval given, approvals_action action")


def _merged(totals: str) -> str:
    return f"""
        SELECT person_id, currency, block, min(earliest), max(latest), sum(amount), true
        FROM ({totals}) AS total({_COLUMNS}) GROUP BY 1, 2, 3 HAVING sum(amount) <> 0
    """


_MERGE = f"""
    WITH taken AS (
        DELETE FROM approvals_approvertotal WHERE merged IN (false, true) AND block = ANY(ARRAY(
            SELECT DISTINCT block FROM approvals_approvertotal WHERE NOT merged
        ))
        RETURNING {_COLUMNS}
    )
    {ADD_TOTALS} {_merged("TABLE taken")}
"""
# One statement, so that it removes the totals of exactly the changes that it sees in the rows.
# The migration that made the totals runs this too.
SUM_EVERYTHING = f"""
    WITH dropped AS (DELETE FROM approvals_approvertotal) {ADD_TOTALS} {_merged(_FROM_THE_ROWS)}
"""
# What the totals of single moments leave of a block must be in one total, and between its times.
_ANY_DIFFERENCE = f"""
    WITH left_over AS (
        SELECT person_id, currency COLLATE "C", block, latest AS moment, sum(amount) AS amount
        FROM (
            SELECT person_id, currency, block, latest, amount
            FROM ({_FROM_THE_ROWS}) AS due({_COLUMNS})
            UNION ALL
            SELECT person_id, currency COLLATE "C", block, latest, -amount
            FROM approvals_approvertotal WHERE earliest = latest
        ) AS both_sides GROUP BY 1, 2, 3, 4 HAVING sum(amount) <> 0
    )
    SELECT FROM (
        SELECT person_id, currency, block, min(moment), max(moment), sum(amount)
        FROM left_over GROUP BY 1, 2, 3
    ) AS due FULL JOIN (
        SELECT *, count(*) OVER (PARTITION BY person_id, currency, block)
        FROM approvals_approvertotal WHERE earliest <> latest
    ) AS kept USING (person_id, currency, block)
    WHERE (count = 1 AND amount = due.sum AND earliest <= due.min AND latest >= due.max) IS NOT TRUE
    LIMIT 1
"""


def paid_out_within(
    window: timedelta, people: Iterable[int], up_to: Approval | None = None
) -> Counter[tuple[int, str]]:
    """By person and currency. The window ends now, or with that approval."""
    end = (up_to.given_at, up_to.pk) if up_to else (None, _NO_LAST_ID)
    rows = execute(_PAID_OUT, sorted(set(people)), *end, window.total_seconds())
    return Counter({(person, currency): int(amount) for person, currency, amount in rows})


def merge_approver_totals() -> None:
    """It locks nothing that a write needs, and leaves the work to another that is at it."""
    with transaction.atomic():
        ((is_ours,),) = execute(f"SELECT pg_try_advisory_xact_lock({_LOCK})")
        if is_ours:
            execute(_MERGE)


def approver_totals_agree() -> bool:
    """With the approvals, all of which it reads."""
    with connection.cursor() as cursor:
        cursor.execute(_ANY_DIFFERENCE)
        return not cursor.rowcount


def sum_approvals_again() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_xact_lock({_LOCK})")
        cursor.execute(SUM_EVERYTHING)
