"""Many writes of one tool, asked for at once and decided together."""

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from approvals.models.actions import Action
from approvals.models.agents import Agent, AgentKey
from approvals.models.people import User
from approvals.models.triggers import kept


class Batch(models.Model):
    id = models.TextField(primary_key=True)
    # Of agent, scope and idempotency key, as for an action.
    key_digest = models.TextField(unique=True)
    # A keyed hash of the tool, the case and the items, by which a retry is told from a mistake.
    digest = models.TextField()
    # Who asked. Every row is staged as this caller.
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    key = models.ForeignKey(AgentKey, models.PROTECT, null=True, related_name="+", db_index=False)
    scope = models.TextField(default="")
    requested_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    tool = models.TextField()
    row_count = models.IntegerField()
    created_at = models.DateTimeField()
    # {name, case, email, thread, metadata}. Empty once it is erased.
    personal = models.JSONField(default=dict)

    # By currency, of the rows that it staged. Fixed once the last row is staged or refused.
    totals = models.JSONField(null=True)
    # From here on every row has been judged with the total, and people can decide.
    checked_at = models.DateTimeField(null=True)
    stopped_at = models.DateTimeField(null=True)
    stopped_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    finished_at = models.DateTimeField(null=True)
    # When a worker next has something to do for it, or the end of a worker's turn.
    due_at = models.DateTimeField(null=True)
    # Since when the provider has given no answer about the next row, and the code of why.
    held_since = models.DateTimeField(null=True)
    held_by = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["created_at", "id"], name="batch_by_time"),
            models.Index(fields=["created_at"], name="batch_open", condition=Q(finished_at=None)),
        ]
        triggers = [
            *kept(),
            pgtrigger.ReadOnly(
                name="request_is_fixed",
                fields=[
                    *("id", "key_digest", "digest", "agent", "scope", "requested_by"),
                    *("tool", "row_count", "created_at"),
                ],
            ),
        ]

    @property
    def name(self) -> str:
        """What its sender called it, such as the name of a file."""
        return str(self.personal.get("name", ""))

    @property
    def title(self) -> str:
        return self.name or self.tool.replace("_", " ").capitalize()


class BatchRow(models.Model):
    class Status(models.TextChoices):
        WAITING = "waiting"
        STAGED = "staged"
        # Its key had already staged an action, which is not this batch's to decide.
        REPEATED = "repeated"
        REFUSED = "refused"

    batch = models.ForeignKey(Batch, models.PROTECT, related_name="rows", db_index=False)
    # Its place among the items, from 1, or its row in a spreadsheet.
    number = models.IntegerField()
    status = models.TextField(choices=Status.choices, default=Status.WAITING)
    # {idempotency_key, arguments, case?}. Null once an action holds them, or they are erased.
    item = models.JSONField(null=True)
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="+", db_index=False)
    # Why it was refused, and the event that says so. Erasing that event's part erases this row.
    code = models.TextField(default="")
    message = models.TextField(default="")
    refusal_event = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "number"], name="one_row_a_place")]
        indexes = [
            models.Index(fields=["batch", "status", "number"], name="batch_row_by_status"),
            models.Index(
                fields=["action"], name="batch_row_by_action", condition=Q(action__isnull=False)
            ),
            models.Index(
                fields=["refusal_event"], name="batch_row_personal", condition=Q(item__isnull=False)
            ),
        ]
        triggers = kept()

    @property
    def idempotency_key(self) -> str:
        """Of a row that has no action."""
        return str((self.item or {}).get("idempotency_key", ""))


class BatchDecision(models.Model):
    """One person's decision on the rows that they were shown. Workers apply it row by row."""

    class Kind(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"

    batch = models.ForeignKey(Batch, models.PROTECT, related_name="decisions")
    person = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    # Who was away, if it is an approval by their deputy.
    on_behalf_of = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    kind = models.TextField(choices=Kind.choices)
    # The rows that it covers, and one digest over their actions' ids and digests.
    numbers = ArrayField(models.IntegerField())
    digest = models.TextField()
    # The steps that the person went through: "amount" and "second_factor".
    confirmed = ArrayField(models.TextField(), default=list)
    reason_code = models.TextField(default="")
    reason = models.TextField(default="")
    given_at = models.DateTimeField()
    # How many of `numbers` have had their turn, and how many of those it could not be applied to.
    done = models.IntegerField(default=0)
    skipped = models.IntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        triggers = [
            *kept(),
            pgtrigger.ReadOnly(
                name="decision_is_fixed", exclude=["reason", "done", "skipped", "finished_at"]
            ),
        ]
