"""A running total for each budget in force, and each of its agents or customers.

What is used now is the total, plus the changes that it lacks, less what has left the window since
it was brought up to date. One statement reads all three, so it is exact however late that was.
Until a budget has totals, the same statement sums the actions themselves.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import OperationalError, connection, transaction
from psycopg.errors import LockNotAvailable

from approvals.config.active import active
from approvals.config.resolved import Budget
from approvals.models.rollups import BUDGETED, BudgetTotal, BudgetWindow, listed
from approvals.models.statements import Soon
from approvals.models.trips import execute
from approvals.runtime.clock import database_now
from approvals.values.states import OPEN, UNSENT

# The unit of a total that counts actions. Any other is a currency.
ACTIONS = ""

_SUBJECT = {"all": "''", "agent": "agent_id", "customer": "coalesce(customer_id, '')"}
_COLUMNS = ", ".join(BUDGETED)
_SINCE = "(SELECT since FROM approvals_budgetwindow WHERE key = $1)"
_KEPT = "SELECT subject, unit, used, unsent FROM approvals_budgettotal WHERE key = $1"
# It takes no snapshot, so the one that follows has all that the lock's last holder did.
_ALONE = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    LOCK TABLE approvals_budgetwindow IN EXCLUSIVE MODE NOWAIT
"""


class Used(NamedTuple):
    subject: str
    unit: str
    used: int
    unsent: int


def _lacking(budget: Budget, only: str = "true") -> str:
    """SQL for what must be added to the totals. It takes `_values` as its first four."""
    # An open action counts however old it is, or a slow queue would let two windows' worth out.
    # The window also moves back, for a caller whose time was read before it waited for a lock.
    # `OFFSET 0` and the subqueries around times keep the planner to the index on `finished_at`.
    return f"""
        SELECT {_SUBJECT[budget.per]} COLLATE "C" AS subject, unit COLLATE "C",
            sum(sign * worth) AS used, sum(sign * worth * unsent::int) AS unsent
        FROM (
            SELECT sign, unsent, {_COLUMNS} FROM approvals_budgetchange
            WHERE coalesce(finished_at, 'infinity') > {_SINCE}
            UNION ALL
            SELECT CASE WHEN finished_at > $2 THEN 1 ELSE -1 END, false, {_COLUMNS} FROM (
                SELECT state, finished_at, {_COLUMNS} FROM approvals_action
                WHERE finished_at > least({_SINCE}, $2) AND finished_at <= greatest({_SINCE}, $2)
                OFFSET 0
            ) AS at_the_edge WHERE state = 'succeeded'
            UNION ALL
            SELECT 1, state IN {listed(UNSENT)}, {_COLUMNS} FROM approvals_action
            WHERE {_SINCE} IS NULL AND (
                state IN {listed(OPEN)} OR state = 'succeeded' AND finished_at > (SELECT $2)
                    AND finished_at <= (SELECT 'infinity'::timestamptz)
            )
        ) AS action, LATERAL (
            SELECT '{ACTIONS}', 1::bigint
            UNION ALL
            SELECT currency, amount
            WHERE amount > 0 AND currency <> '' AND NOT (incoming AND $3::text[] IS NULL)
        ) AS counted(unit, worth)
        WHERE ($3 IS NULL OR tool = ANY($3)) AND ($4::text[] IS NULL OR agent_id = ANY($4))
            AND {only}
        GROUP BY 1, 2
    """


def _values(budget: Budget, now: datetime) -> tuple[Any, ...]:
    tools, agents = (it if it is None else sorted(it) for it in (budget.tools, budget.agents))
    counted = json.dumps([budget.per, budget.window.total_seconds(), tools, agents])
    return hashlib.sha256(counted.encode()).hexdigest()[:32], now - budget.window, tools, agents


def _summed(parts: str, *values: Any) -> Soon[Used]:
    return Soon(
        f"SELECT subject, unit, sum(used), sum(unsent) FROM ({parts}) AS part"
        " GROUP BY 1, 2 HAVING sum(used) <> 0 OR sum(unsent) <> 0 ORDER BY 1, 2",
        values,
        lambda row: Used(row[0], row[1], int(row[2]), int(row[3])),
    )


def used_by(subject: str, budget: Budget, now: datetime) -> Soon[Used]:
    """The subject is empty for an overall budget, and for actions with no known customer."""
    only = {
        "all": "true",
        "agent": "agent_id = $5",
        "customer": "customer_id = $5" if subject else "customer_id IS NULL",
    }[budget.per]
    parts = f"{_KEPT} AND subject = $5 UNION ALL {_lacking(budget, only)}"
    return _summed(parts, *_values(budget, now), subject)


def used_by_each(budget: Budget, now: datetime) -> list[Used]:
    return _summed(f"{_KEPT} UNION ALL {_lacking(budget)}", *_values(budget, now)).rows


def used_by_the_biggest(how_many: int, budget: Budget, now: datetime) -> list[Used]:
    """Of at least those subjects who are among the first `how_many` in a unit that is limited."""
    # Each subject whose total is out of date may have lost its place to one further down.
    parts = f"""
        WITH lacking AS ({_lacking(budget)}), candidate AS (
            SELECT subject FROM lacking
            UNION
            SELECT subject FROM unnest($5::text[]) AS limited, LATERAL (
                {_KEPT} AND unit = limited ORDER BY used DESC, subject
                LIMIT $6 + (SELECT count(DISTINCT subject) FROM lacking)
            ) AS biggest
        )
        SELECT kept.* FROM candidate,
            LATERAL ({_KEPT} AND subject = candidate.subject OFFSET 0) AS kept
        UNION ALL SELECT * FROM lacking
    """
    return _summed(parts, *_values(budget, now), [ACTIONS, *(budget.max or ())], how_many).rows


def update_budget_totals() -> None:
    """It locks nothing that a write needs, and leaves the work to another that is at it."""
    try:
        with transaction.atomic():
            with connection.cursor() as cursor:
                cursor.execute(_ALONE)
            _update(active().budgets, database_now())
    except OperationalError as error:
        if not isinstance(error.__cause__, LockNotAvailable):
            raise


def _update(budgets: Sequence[Budget], now: datetime) -> None:
    by_key = {_values(budget, now)[0]: budget for budget in budgets}
    kept = set(BudgetWindow.objects.values_list("key", flat=True))
    if dropped := kept - by_key.keys():
        BudgetWindow.objects.filter(key__in=dropped).delete()
    if outdated := kept ^ by_key.keys():
        BudgetTotal.objects.filter(key__in=outdated).delete()
    for key, budget in by_key.items():
        if _add_what_lacks(budget, now) or key not in kept:
            BudgetWindow(key, now - budget.window).save()
    execute("DELETE FROM approvals_budgetchange")


def _add_what_lacks(budget: Budget, now: datetime) -> bool:
    ((changed, emptied),) = execute(
        f"""
        WITH added AS (
            INSERT INTO approvals_budgettotal AS kept (key, subject, unit, used, unsent)
            SELECT $1::text, * FROM ({_lacking(budget)}) AS lacking
            ON CONFLICT (key, subject, unit) DO UPDATE
            SET used = kept.used + excluded.used, unsent = kept.unsent + excluded.unsent
            RETURNING ctid, used
        )
        SELECT count(*), array_agg(ctid::text) FILTER (WHERE used = 0) FROM added
        """,
        *_values(budget, now),
    )
    if emptied:
        execute("DELETE FROM approvals_budgettotal WHERE ctid = ANY($1::text[]::tid[])", emptied)
    return bool(changed)


def miscounted_budgets() -> list[Budget]:
    """Those in force whose totals differ from the actions. Call it inside a snapshot."""
    now = database_now()
    return [it for it in active().budgets if used_by_each(it, now) != _from_the_actions(it, now)]


def _from_the_actions(budget: Budget, now: datetime) -> list[Used]:
    _, *values = _values(budget, now)
    # No budget has a null key, so no totals are found.
    return _summed(_lacking(budget), None, *values).rows


def forget_budget_totals() -> None:
    """Budgets then sum the actions themselves, until their totals have been made again."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("LOCK TABLE approvals_budgetwindow IN EXCLUSIVE MODE")
        cursor.execute("DELETE FROM approvals_budgetwindow; DELETE FROM approvals_budgettotal")
