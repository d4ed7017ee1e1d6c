"""Sums of what each person has approved, kept ready for their daily limit.

A write only appends rows, by trigger, so it waits for no shared row. The scheduler merges them.
"""

import pgtrigger
from django.db import models

from approvals.models.actions import Action
from approvals.models.decisions import Approval
from approvals.models.rollups import large_sum, listed
from approvals.models.triggers import update_of
from approvals.values.states import HOLDING

# Approvals are summed in blocks of so many ids. By time, one block could hold a whole batch.
BLOCK = 64


class ApproverTotal(models.Model):
    """Money paid out under one person's approvals in one block. Negative if it ceased to count."""

    person_id = models.BigIntegerField()
    currency = models.TextField(db_collation="C")
    block = models.BigIntegerField()
    # Each of those approvals was given between these two moments.
    earliest = models.DateTimeField()
    latest = models.DateTimeField()
    amount = large_sum()
    merged = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(fields=["person_id", "latest"], name="approver_total_by_time"),
            models.Index(fields=["merged", "block"], name="approver_total_by_block"),
        ]


ADD_TOTALS = """
    INSERT INTO approvals_approvertotal
        (person_id, currency, block, earliest, latest, amount, merged)
"""


def pays_out(action: str) -> str:
    return f"({action}.state IN {listed(HOLDING)} AND NOT {action}.incoming)"


def shares(approval: str, action: str, source: str, sign: int = 1) -> str:
    """SQL for unmerged totals. An approval under cover counts for both people."""
    return f"""
        SELECT person, {action}.currency, {approval}.id / {BLOCK},
            {approval}.given_at, {approval}.given_at, {sign} * {action}.amount, false
        FROM {source}, unnest(ARRAY[{approval}.person_id, {approval}.on_behalf_of_id]) AS person
        WHERE person IS NOT NULL AND {action}.id = {approval}.action_id AND {action}.amount > 0
            AND {approval}.voided_at IS NULL AND {pays_out(action)}
    """


# Whoever changes an approval has the action's lock already. Taking it here makes sure of that,
# since a change of the action's state at the same moment would otherwise be missed by both.
_NOTE_AN_APPROVAL = f"""
    SELECT id, state, incoming, currency, amount INTO action
    FROM approvals_action WHERE id = NEW.action_id FOR NO KEY UPDATE;
    {ADD_TOTALS} {shares("OLD", "action", "(SELECT) AS once", -1)}
    UNION ALL {shares("NEW", "action", "(SELECT) AS once")};
    RETURN NULL;
"""
_NOTE_AN_ACTION = f"""
    {ADD_TOTALS} {shares("approval", "OLD", "approvals_approval approval", -1)}
    UNION ALL {shares("approval", "NEW", "approvals_approval approval")};
    RETURN NULL;
"""

pgtrigger.register(
    pgtrigger.Trigger(
        name="approver_totals_are_told",
        when=pgtrigger.After,
        operation=pgtrigger.Insert | pgtrigger.Update,
        declare=[("action", "record")],
        func=_NOTE_AN_APPROVAL,
    )
)(Approval)
pgtrigger.register(
    pgtrigger.Trigger(
        name="approver_totals_are_told",
        when=pgtrigger.After,
        operation=update_of("state"),
        # Its amount, currency and direction cannot change.
        condition=pgtrigger.Condition(
            f"((OLD.state IN {listed(HOLDING)}) <> (NEW.state IN {listed(HOLDING)}))"
        ),
        func=_NOTE_AN_ACTION,
    )
)(Action)
