"""Sums that are kept ready for budgets and for Insights, and the notes of what they lack.

A write only appends notes, by trigger, so it pays no round trip and waits for no shared row.
"""

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models

from approvals.models.actions import Action
from approvals.models.events import Event
from approvals.values.states import OPEN, UNSENT, State

# Every time zone is a whole number of quarter-hours from UTC, so Insights counts by those.
QUARTER_SECONDS = 900
DECISIONS = ("action.approval_given", "action.rejected", "action.superseded", "action.asked")


def quarter_of(moment: str) -> str:
    """SQL for the number of the quarter-hour, counted from 1970."""
    return f"floor(date_part('epoch', {moment}) / {QUARTER_SECONDS})::int"


def listed(words: tuple[str, ...]) -> str:
    return "(" + ", ".join(f"'{word}'" for word in words) + ")"


def large_sum() -> "models.DecimalField[int, int]":
    """Many amounts together can be too much for a bigint."""
    return models.DecimalField(max_digits=40, decimal_places=0)


class Tally(models.Model):
    """How often one thing happened in one queue, in `span` quarter-hours from `start`."""

    pk = models.CompositePrimaryKey("span", "start", "series", "queue", "key")
    span = models.IntegerField()
    start = models.IntegerField()
    series = models.TextField(db_collation="C")
    queue = models.TextField(db_collation="C")
    key = ArrayField(models.TextField(db_collation="C"))
    count = models.BigIntegerField()
    amount = large_sum()


class StaleQuarter(models.Model):
    """Its tallies are out of date. Rows repeat: a unique constraint would make writers queue."""

    quarter = models.IntegerField()


class BudgetWindow(models.Model):
    """A budget whose totals are kept. They hold what is open, and what succeeded after `since`."""

    # A digest of what the budget counts.
    key = models.TextField(primary_key=True)
    since = models.DateTimeField()


class BudgetTotal(models.Model):
    pk = models.CompositePrimaryKey("key", "subject", "unit")
    key = models.TextField(db_collation="C")
    subject = models.TextField(db_collation="C")
    # A currency, or empty for the number of actions.
    unit = models.TextField(db_collation="C")
    used = large_sum()
    # The part of `used` that has not gone to a provider.
    unsent = large_sum()

    class Meta:
        indexes = [models.Index(fields=["key", "unit", "-used", "subject"], name="total_by_use")]


class BudgetChange(models.Model):
    """An action as it began (1) or ceased (-1) to count, which the totals do not yet have."""

    sign = models.SmallIntegerField()
    unsent = models.BooleanField()
    # Null while it is open.
    finished_at = models.DateTimeField(null=True)
    agent_id = models.TextField()
    customer_id = models.TextField(null=True)  # noqa: DJ001
    tool = models.TextField()
    amount = models.BigIntegerField(null=True)
    currency = models.TextField()
    incoming = models.BooleanField()


BUDGETED = ("agent_id", "customer_id", "tool", "amount", "currency", "incoming")
_TALLIED = (
    *("created_at", "state", "queue", "checks", "reason_code", "error", "approvals_needed"),
    *("decided_at", "decided_by_id", "staged_by_id", "amends_id", "agent_id", "effect"),
    *("amount", "currency", "exponent", "incoming"),
)


def _of(row: str, columns: tuple[str, ...]) -> str:
    return ", ".join(f"{row}.{column}" for column in columns)


def _counts(row: str) -> str:
    paid = f"{row}.state = '{State.SUCCEEDED}' AND {row}.finished_at IS NOT NULL"
    return f"({row}.state IN {listed(OPEN)} OR {paid})"


def _as_budgets_see(row: str) -> str:
    finished_at = f"CASE WHEN {row}.state = '{State.SUCCEEDED}' THEN {row}.finished_at END"
    return f"{row}.state IN {listed(UNSENT)}, {finished_at}, {_of(row, BUDGETED)}"


# An amendment counts in the quarter-hour of the action that its agent staged, and a reviewer's
# decision in the queue that its action is in now.
_NOTE_AN_ACTION = f"""
    IF ({_counts("OLD")}, {_as_budgets_see("OLD")})
        IS DISTINCT FROM ({_counts("NEW")}, {_as_budgets_see("NEW")})
    THEN
        INSERT INTO approvals_budgetchange (sign, unsent, finished_at, {", ".join(BUDGETED)})
        SELECT -1, {_as_budgets_see("OLD")} WHERE {_counts("OLD")}
        UNION ALL SELECT 1, {_as_budgets_see("NEW")} WHERE {_counts("NEW")};
    END IF;
    IF ({_of("OLD", _TALLIED)}) IS NOT DISTINCT FROM ({_of("NEW", _TALLIED)}) THEN
        RETURN NULL;
    END IF;
    INSERT INTO approvals_stalequarter (quarter) VALUES ({quarter_of("NEW.created_at")});
    IF OLD.created_at <> NEW.created_at THEN
        INSERT INTO approvals_stalequarter (quarter) VALUES ({quarter_of("OLD.created_at")});
    END IF;
    IF NEW.amends_id IS NOT NULL THEN
        WITH RECURSIVE earlier AS (
            SELECT amends_id, created_at FROM approvals_action WHERE id = NEW.amends_id
            UNION
            SELECT action.amends_id, action.created_at
            FROM earlier JOIN approvals_action action ON action.id = earlier.amends_id
        )
        INSERT INTO approvals_stalequarter (quarter)
        SELECT {quarter_of("created_at")} FROM earlier WHERE amends_id IS NULL;
    END IF;
    IF OLD.queue <> NEW.queue THEN
        INSERT INTO approvals_stalequarter (quarter)
        SELECT {quarter_of("at")} FROM approvals_event
        WHERE action_id = NEW.id AND action_id <> '' AND type IN {listed(DECISIONS)};
    END IF;
    RETURN NULL;
"""
# The person's next decision is timed from this one, if it comes within half an hour.
_NOTE_A_DECISION = f"""
    INSERT INTO approvals_stalequarter (quarter)
    SELECT {quarter_of("NEW.at")} + later FROM generate_series(0, 2) AS later;
    RETURN NULL;
"""

pgtrigger.register(
    pgtrigger.Trigger(
        name="rollups_are_told",
        when=pgtrigger.After,
        operation=pgtrigger.Insert | pgtrigger.Update,
        func=_NOTE_AN_ACTION,
    )
)(Action)
pgtrigger.register(
    pgtrigger.Trigger(
        name="rollups_are_told",
        when=pgtrigger.After,
        operation=pgtrigger.Insert,
        condition=pgtrigger.Condition(f"NEW.type IN {listed(DECISIONS)}"),
        func=_NOTE_A_DECISION,
    )
)(Event)
