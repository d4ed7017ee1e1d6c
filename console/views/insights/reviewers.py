"""Each reviewer's pace and approval rate, from the audit log."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import connection

from console.views.insights.period import Period

# Too short to have read a case.
QUICK = timedelta(seconds=10)
# A longer gap is a break, and says nothing about pace.
BREAK = timedelta(minutes=30)
# Fewer approvals than this show no habit.
ENOUGH = 20
NEARLY_ALL = 0.98

# Django's ORM cannot aggregate over a window function.
_QUERY = """
    WITH decisions AS (
        SELECT id, actor, at, type, canonical::jsonb -> 'detail' AS detail
        FROM approvals_event
        WHERE type IN (
            'action.approval_given', 'action.rejected', 'action.superseded', 'action.asked'
        ) AND at >= %(start)s AND at < %(end)s AND actor_kind = 'person'
    ), paced AS (
        SELECT
            actor, type, type = 'action.approval_given' AS approval,
            detail @> '{"bulk": true}' AS bulk,
            detail -> 'warnings' -> 0 IS NOT NULL AS warned,
            at - lag(at) OVER earlier AS gap,
            lag(type) OVER earlier = 'action.superseded' IS TRUE AS after_amending
        FROM decisions
        WINDOW earlier AS (PARTITION BY actor ORDER BY at, id)
    ), timed AS (
        SELECT *, approval AND NOT bulk AND NOT after_amending AS on_its_own FROM paced
    )
    SELECT
        actor,
        count(*) FILTER (WHERE approval),
        count(*) FILTER (WHERE type = 'action.rejected'),
        count(*) FILTER (WHERE type = 'action.superseded'),
        count(*) FILTER (WHERE type = 'action.asked'),
        count(*) FILTER (WHERE approval AND bulk),
        count(*) FILTER (WHERE approval AND warned),
        count(*) FILTER (WHERE on_its_own),
        count(*) FILTER (WHERE on_its_own AND gap < %(quick)s),
        percentile_cont(0.5) WITHIN GROUP (ORDER BY gap)
            FILTER (WHERE on_its_own AND gap < %(break)s)
    FROM timed
    GROUP BY actor
    ORDER BY count(*) DESC, actor
"""


@dataclass(frozen=True)
class ReviewerRecord:
    name: str
    approved: int
    rejected: int
    amended: int
    asked: int
    in_bulk: int
    past_a_warning: int
    # Approvals that were neither in bulk nor of the person's own amendment, and the quick ones.
    one_by_one: int
    quick: int
    # The median time from the person's previous decision to such an approval.
    pace: timedelta | None

    @property
    def decided(self) -> int:
        return self.approved + self.rejected + self.amended

    @property
    def approval_rate(self) -> float | None:
        return self.approved / self.decided if self.decided else None

    @property
    def quick_rate(self) -> float | None:
        return self.quick / self.one_by_one if self.one_by_one else None

    @property
    def may_rubber_stamp(self) -> bool:
        return (
            self.one_by_one >= ENOUGH
            and self.quick * 2 > self.one_by_one
            and self.approved >= NEARLY_ALL * self.decided
        )


def reviewer_records(period: Period) -> list[ReviewerRecord]:
    values: dict[str, Any] = {
        "start": period.start,
        "end": period.end,
        "quick": QUICK,
        "break": BREAK,
    }
    with connection.cursor() as cursor:
        cursor.execute(_QUERY, values)
        return [ReviewerRecord(*row) for row in cursor.fetchall()]
